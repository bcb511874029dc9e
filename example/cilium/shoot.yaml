# A cluster in which Cilium announces the load balancers, so that it needs no MetalLB. It announces the pod ranges too, so
# the Cilium extension must have a version that docs/operations/configuration.md lists. Try it with
#   make demo FILES="example/cloudprofile.yaml example/cilium"
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: cilium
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
    # Cilium takes its place.
    kubeProxy:
      enabled: false
  networking:
    type: cilium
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
      # Without local volumes, the shoot has no StorageClass unless it gets Duros.
      featureGates:
        disableCsiLvm: true
    workers:
      - name: default
        minimum: 1
        maximum: 2
        machine:
          type: c1-medium-x86
          image:
            name: debian
            version: 12.0.20260901
