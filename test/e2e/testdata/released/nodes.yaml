# The shoot's Nodes.
apiVersion: v1
kind: Node
metadata:
  name: shoot--dev--old-in-place-6ccf9-bphxz
  labels:
    cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001
    cluster.metal-stack.io/name: shoot--dev--old
    cluster.metal-stack.io/project: project-old
    kubernetes.io/arch: amd64
    kubernetes.io/cluster: shoot--dev--old
    kubernetes.io/hostname: shoot--dev--old-in-place-6ccf9-bphxz
    kubernetes.io/os: linux
    kubernetes.io/role: node
    machine.metal-stack.io/chassis: chassis-958f39dd
    machine.metal-stack.io/network.primary.asn: '4200000002'
    machine.metal-stack.io/rack: partition-a-rack01
    networking.gardener.cloud/node-local-dns-enabled: 'false'
    node.gardener.cloud/machine-name: shoot--dev--old-in-place-6ccf9-bphxz
    node.kubernetes.io/instance-type: c1-medium-x86
    node.kubernetes.io/role: node
    topology.kubernetes.io/region: example-region
    topology.kubernetes.io/zone: partition-a
    worker.garden.sapcloud.io/group: in-place
    worker.gardener.cloud/cri-name: containerd
    worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-in-place
    worker.gardener.cloud/pool: in-place
    worker.gardener.cloud/system-components: 'true'
  annotations:
    node.machine.sapcloud.io/last-applied-anno-labels-taints: '{"metadata":{"labels":{"kubernetes.io/arch":"amd64","networking.gardener.cloud/node-local-dns-enabled":"false","node.kubernetes.io/role":"node","worker.garden.sapcloud.io/group":"in-place","worker.gardener.cloud/cri-name":"containerd","worker.gardener.cloud/gardener-node-agent-secret-name":"gardener-node-agent-in-place","worker.gardener.cloud/pool":"in-place","worker.gardener.cloud/system-components":"true"}},"spec":{}}'
  finalizers: [node.machine.sapcloud.io/machine-controller]
spec: {providerID: 'metal://partition-a/958f39dd-8b55-4236-9aa3-c83004238c22'}
status:
  capacity: {cpu: '8', memory: 64Gi}
  allocatable: {cpu: '8', memory: 64Gi}
  conditions:
    - {type: Ready, status: 'True', lastHeartbeatTime: '2024-01-01T00:00:00Z', lastTransitionTime: '2024-01-01T00:00:00Z', reason: KubeletReady}
  addresses: [{type: Hostname, address: shoot--dev--old-in-place-6ccf9-bphxz}, {type: InternalIP, address: 10.0.0.3}]
  nodeInfo: {osImage: debian-12.0.20260901, kubeletVersion: v1.34.3, operatingSystem: linux}
---
apiVersion: v1
kind: Node
metadata:
  name: shoot--dev--old-rolling-7954f-nhlsc
  labels:
    cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001
    cluster.metal-stack.io/name: shoot--dev--old
    cluster.metal-stack.io/project: project-old
    example.com/workload: database
    kubernetes.io/arch: amd64
    kubernetes.io/cluster: shoot--dev--old
    kubernetes.io/hostname: shoot--dev--old-rolling-7954f-nhlsc
    kubernetes.io/os: linux
    kubernetes.io/role: node
    machine.metal-stack.io/chassis: chassis-49a42052
    machine.metal-stack.io/network.primary.asn: '4200000004'
    machine.metal-stack.io/rack: partition-a-rack03
    networking.gardener.cloud/node-local-dns-enabled: 'false'
    node.gardener.cloud/machine-name: shoot--dev--old-rolling-7954f-nhlsc
    node.kubernetes.io/instance-type: c1-medium-x86
    node.kubernetes.io/role: node
    topology.kubernetes.io/region: example-region
    topology.kubernetes.io/zone: partition-a
    worker.garden.sapcloud.io/group: rolling
    worker.gardener.cloud/cri-name: containerd
    worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-rolling-4b8f6fe0bb444eda
    worker.gardener.cloud/pool: rolling
    worker.gardener.cloud/system-components: 'true'
  annotations:
    example.com/owner: storage-team
    node.machine.sapcloud.io/last-applied-anno-labels-taints: '{"metadata":{"labels":{"example.com/workload":"database","kubernetes.io/arch":"amd64","networking.gardener.cloud/node-local-dns-enabled":"false","node.kubernetes.io/role":"node","worker.garden.sapcloud.io/group":"rolling","worker.gardener.cloud/cri-name":"containerd","worker.gardener.cloud/gardener-node-agent-secret-name":"gardener-node-agent-rolling-4b8f6fe0bb444eda","worker.gardener.cloud/pool":"rolling","worker.gardener.cloud/system-components":"true"},"annotations":{"example.com/owner":"storage-team"}},"spec":{"taints":[{"key":"example.com/workload","value":"database","effect":"NoSchedule"}]}}'
  finalizers: [node.machine.sapcloud.io/machine-controller]
spec:
  providerID: metal://partition-a/49a42052-67da-4d14-974f-8980bd2b35e0
  taints: [{key: example.com/workload, value: database, effect: NoSchedule}]
status:
  capacity: {cpu: '8', memory: 64Gi}
  allocatable: {cpu: '8', memory: 64Gi}
  conditions:
    - {type: Ready, status: 'True', lastHeartbeatTime: '2024-01-01T00:00:00Z', lastTransitionTime: '2024-01-01T00:00:00Z', reason: KubeletReady}
  addresses: [{type: Hostname, address: shoot--dev--old-rolling-7954f-nhlsc}, {type: InternalIP, address: 10.0.0.1}]
  nodeInfo: {osImage: ubuntu-24.04.20260901, kubeletVersion: v1.34.3, operatingSystem: linux}
