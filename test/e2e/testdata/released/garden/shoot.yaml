# An isolated shoot with an egress IP, a pool that rolls and a pool that is updated in place.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: old
  namespace: garden-dev
  uid: 5e1ea5ed-0000-4000-8000-000000000001
  annotations:
    cluster.metal-stack.io/tenant: example
spec:
  cloudProfile: {name: metal}
  credentialsBindingName: metal
  region: example-region
  kubernetes: {version: 1.34.3}
  networking: {type: calico, pods: 10.240.0.0/13, services: 10.248.0.0/18}
  provider:
    type: metal
    infrastructureConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: InfrastructureConfig
      partitionID: partition-a
      projectID: project-old
      firewall:
        size: n1-medium-x86
        image: firewall-ubuntu-3.0.20260601
        networks: [internet]
        egressRules: [{networkID: internet, ips: [198.19.0.10]}]
        rateLimits: [{networkID: internet, rateLimit: 100}]
    controlPlaneConfig:
      apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
      kind: ControlPlaneConfig
      networkAccessType: forbidden
    workers:
      - name: rolling
        minimum: 1
        maximum: 2
        labels: {example.com/workload: database}
        annotations: {example.com/owner: storage-team}
        taints: [{key: example.com/workload, value: database, effect: NoSchedule}]
        machine: {type: c1-medium-x86, image: {name: ubuntu, version: 24.4.20260901}}
      - name: in-place
        minimum: 1
        maximum: 1
        updateStrategy: AutoInPlaceUpdate
        machine: {type: c1-medium-x86, image: {name: debian, version: 12.0.20260901}}
