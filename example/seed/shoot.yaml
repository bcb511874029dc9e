# The cluster that managedseed.yaml turns into the seed of partition-a. docs/operations/landscape.md has the steps.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: seed-a
  namespace: garden # Gardener takes a ManagedSeed's Shoot from no other namespace.
  annotations:
    cluster.metal-stack.io/tenant: operator
spec:
  cloudProfile:
    name: metal
  credentialsBindingName: seeds
  region: example-region
  purpose: infrastructure
  kubernetes:
    version: 1.34.3
    kubelet:
      maxPods: 250 # Gives each node a /23.
    # A ManagedSeed needs its Shoot's VerticalPodAutoscaler.
    verticalPodAutoscaler:
      enabled: true
  # These ranges overlap neither those of the shoots that the seed will host, nor those of the seed that hosts it.
  networking:
    type: calico
    pods: 10.232.0.0/13
    services: 10.249.0.0/18
  # A roll waits for your consent to each node with an etcd, so start it yourself.
  maintenance:
    autoUpdate:
      kubernetesVersion: false
      machineImageVersion: false
  provider:
    type: metal
    infrastructureConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: InfrastructureConfig
      partitionID: partition-a
      projectID: 00000000-0000-4000-8000-000000000002
      firewall:
        size: n1-medium-x86
        image: firewall-ubuntu-3.0.20260901
        networks:
          - internet
    controlPlaneConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: ControlPlaneConfig
      networkAccessType: baseline
      # The hosted shoots' etcds get the default class. This one is on the nodes' own disks.
      customDefaultStorageClass:
        className: csi-lvm
    workers:
      # A highly available control plane spreads its etcd over three nodes.
      - name: default
        minimum: 3
        maximum: 6
        machine:
          type: c1-large-x86
          image:
            name: debian
            version: 12.0.20260901
