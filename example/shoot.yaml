# A cluster with two pools behind one firewall, with ordinary access to the internet.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: demo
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
  # Without "nodes", the provider allocates the node network.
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
      networkAccessType: baseline
    # Pools have no zones and no volumes: every machine is in the partition above, with its own disks.
    workers:
      - name: default
        minimum: 2
        maximum: 3
        machine:
          type: c1-medium-x86
          image:
            name: debian
            version: 12.0.20260901
      - name: large
        minimum: 1
        maximum: 2
        labels:
          example.com/workload: database
        machine:
          type: c1-large-x86
          image:
            name: ubuntu
            version: 24.4.20260901
