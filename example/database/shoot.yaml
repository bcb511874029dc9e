# A cluster with a pool for a database on local disks. docs/usage/pools.md explains its providerConfig. Try it with
#   make demo FILES="example/cloudprofile.yaml example/database"
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: database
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
      networkAccessType: baseline
    workers:
      - name: default
        minimum: 2
        maximum: 3
        machine:
          type: c1-medium-x86
          image:
            name: debian
            version: 12.0.20260901
      # The pool has no server until the first database pod needs one.
      - name: database
        minimum: 0
        maximum: 3
        systemComponents:
          allow: false
        labels:
          example.com/workload: database
        machine:
          type: c1-large-x86
          image:
            name: debian
            version: 12.0.20260901
        providerConfig:
          apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
          kind: WorkerConfig
          # A layout's ID in metal-api. Changing it replaces the pool's machines.
          filesystemLayout: raid1
          # Spreads this pool's servers over the racks, wherever the shoot's others are.
          placement: Pool
          # Tells cluster-autoscaler what a device plugin will report on each node.
          nodeTemplate:
            capacity:
              example.com/nvme: 4
          # Reboots a hung server, long before it would be replaced and wiped.
          powerCycleAfter: 15m
