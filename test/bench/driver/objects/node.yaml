# A worker as its kubelet, Calico and node-problem-detector leave it. The benchmark adds its name and its images.
metadata:
  annotations:
    checksum/cloud-config-data: 6f1c2a9d0b7e4c35a8d1f0e29b6c7d4a3e5f8091b2c3d4e5f60718293a4b5c6d
    csi.volume.kubernetes.io/nodeid: '{"csi.lightbitslabs.com":"shoot--dev--web-default-5d7b9-00000.node"}'
    node.alpha.kubernetes.io/ttl: "0"
    projectcalico.org/IPv4Address: 10.0.16.2/32
    volumes.kubernetes.io/controller-managed-attach-detach: "true"
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/instance-type: c1-medium-x86
    beta.kubernetes.io/os: linux
    cluster.metal-stack.io/id: 0b6e2f0c-1111-4222-8333-444455556666
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    machine.metal-stack.io/chassis: C2170LI23NB0412
    machine.metal-stack.io/network.primary.asn: "4210000017"
    machine.metal-stack.io/rack: rack-1
    networking.gardener.cloud/node-local-dns-enabled: "false"
    node.kubernetes.io/instance-type: c1-medium-x86
    node.kubernetes.io/role: node
    topology.kubernetes.io/region: region-a
    topology.kubernetes.io/zone: partition-a
    worker.gardener.cloud/cri-name: containerd
    worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-default-3f9a1c7e5b2d8046
    worker.gardener.cloud/pool: default
spec:
  podCIDR: 10.244.0.0/24
status:
  addresses: [{type: InternalIP, address: 10.0.16.2}, {type: Hostname, address: shoot--dev--web-default-5d7b9-00000}]
  allocatable: &resources {cpu: "32", ephemeral-storage: 100Gi, hugepages-1Gi: "0", hugepages-2Mi: "0", memory: 192Gi, pods: "250"}
  capacity: *resources
  conditions:
    - {type: Ready, status: "True", reason: KubeletReady, message: kubelet is posting ready status, lastHeartbeatTime: &time "2026-09-01T08:00:00Z", lastTransitionTime: *time}
    - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: NetworkUnavailable, status: "False", reason: CalicoIsUp, message: Calico is running on this node, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: KernelDeadlock, status: "False", reason: KernelHasNoDeadlock, message: kernel has no deadlock, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: ReadonlyFilesystem, status: "False", reason: FilesystemIsNotReadOnly, message: Filesystem is not read-only, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: FrequentKubeletRestart, status: "False", reason: NoFrequentKubeletRestart, message: kubelet is functioning properly, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: FrequentContainerdRestart, status: "False", reason: NoFrequentContainerdRestart, message: containerd is functioning properly, lastHeartbeatTime: *time, lastTransitionTime: *time}
  daemonEndpoints: {kubeletEndpoint: {Port: 10250}}
  nodeInfo:
    architecture: amd64
    bootID: 7c1d5e0a-2222-4333-8444-555566667777
    containerRuntimeVersion: containerd://2.1.4
    kernelVersion: 6.1.0-39-amd64
    kubeletVersion: v1.34.3
    machineID: 3a5c7e9b1d2f40618293a4b5c6d7e8f9
    operatingSystem: linux
    osImage: Debian GNU/Linux 12 (bookworm)
    systemUUID: 00000000-0000-0000-0000-ac1f6b7aeb76
