# A cluster that may talk only to the networks that its partition allows. Try it with
#   make demo FILES="example/cloudprofile.yaml example/forbidden"
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: isolated
  namespace: garden-dev
  annotations:
    cluster.metal-stack.io/tenant: example
spec:
  cloudProfile:
    name: metal
  credentialsBindingName: metal
  region: example-region
  kubernetes:
    version: 1.34.3
    kubelet:
      maxPods: 250 # Gives each node a /23.
  networking:
    type: calico
    pods: 10.240.0.0/13
    services: 10.248.0.0/18
  provider:
    type: metal
    infrastructureConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: InfrastructureConfig
      partitionID: partition-a
      projectID: 00000000-0000-4000-8000-000000000001
      firewall:
        size: n1-medium-x86
        image: firewall-ubuntu-3.0.20260901
        networks:
          - internet
    controlPlaneConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: ControlPlaneConfig
      # DNS, NTP and images then come from the partition's networkIsolation in the CloudProfile.
      networkAccessType: forbidden
    workers:
      - name: default
        minimum: 1
        maximum: 2
        machine:
          type: c1-medium-x86
          image:
            name: debian
            version: 12.0.20260901
