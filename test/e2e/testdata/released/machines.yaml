# The migration restored the pool "in-place". Afterwards, the operation rollout-workers rolled the pool "rolling".
apiVersion: v1
kind: Secret
metadata:
  finalizers: [machine.sapcloud.io/machine-controller]
  labels: {gardener.cloud/purpose: machineclass}
  name: shoot--dev--old-in-place-9336a
  namespace: shoot--dev--old
type: Opaque
stringData: {metalAPIURL: '{{ .Endpoint }}', userData: left out}
---
apiVersion: v1
kind: Secret
metadata:
  finalizers: [machine.sapcloud.io/machine-controller]
  labels: {gardener.cloud/purpose: machineclass}
  name: shoot--dev--old-rolling-a69c3
  namespace: shoot--dev--old
type: Opaque
stringData: {metalAPIURL: '{{ .Endpoint }}', userData: left out}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  name: shoot--dev--old-in-place-9336a
  namespace: shoot--dev--old
credentialsSecretRef: {name: cloudprovider, namespace: shoot--dev--old}
nodeTemplate:
  architecture: amd64
  capacity: {cpu: '8', gpu: '0', memory: 64Gi}
  instanceType: c1-medium-x86
  region: example-region
  zone: partition-a
provider: metal
providerSpec:
  dnsServers: [{ip: 198.51.100.53}]
  image: debian-12.0.20260901
  network: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
  ntpServers: [{address: 198.51.100.123}]
  partition: partition-a
  project: project-old
  size: c1-medium-x86
  sshKeys: ['{{ .SSHKey }}']
  tags:
    - cluster.metal-stack.io/id=5e1ea5ed-0000-4000-8000-000000000001
    - cluster.metal-stack.io/name=shoot--dev--old
    - cluster.metal-stack.io/project=project-old
    - kubernetes.io/arch=amd64
    - kubernetes.io/cluster=shoot--dev--old
    - kubernetes.io/role=node
    - networking.gardener.cloud/node-local-dns-enabled=false
    - node.kubernetes.io/instance-type=c1-medium-x86
    - node.kubernetes.io/role=node
    - topology.kubernetes.io/region=example-region
    - topology.kubernetes.io/zone=partition-a
    - worker.garden.sapcloud.io/group=in-place
    - worker.gardener.cloud/cri-name=containerd
    - worker.gardener.cloud/gardener-node-agent-secret-name=gardener-node-agent-in-place
    - worker.gardener.cloud/pool=in-place
    - worker.gardener.cloud/system-components=true
secretRef: {name: shoot--dev--old-in-place-9336a, namespace: shoot--dev--old}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  name: shoot--dev--old-rolling-a69c3
  namespace: shoot--dev--old
credentialsSecretRef: {name: cloudprovider, namespace: shoot--dev--old}
nodeTemplate:
  architecture: amd64
  capacity: {cpu: '8', gpu: '0', memory: 64Gi}
  instanceType: c1-medium-x86
  region: example-region
  zone: partition-a
provider: metal
providerSpec:
  dnsServers: [{ip: 198.51.100.53}]
  image: ubuntu-24.04.20260901
  network: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
  ntpServers: [{address: 198.51.100.123}]
  partition: partition-a
  project: project-old
  size: c1-medium-x86
  sshKeys: ['{{ .SSHKey }}']
  tags:
    - cluster.metal-stack.io/id=5e1ea5ed-0000-4000-8000-000000000001
    - cluster.metal-stack.io/name=shoot--dev--old
    - cluster.metal-stack.io/project=project-old
    - example.com/workload=database
    - kubernetes.io/arch=amd64
    - kubernetes.io/cluster=shoot--dev--old
    - kubernetes.io/role=node
    - networking.gardener.cloud/node-local-dns-enabled=false
    - node.kubernetes.io/instance-type=c1-medium-x86
    - node.kubernetes.io/role=node
    - topology.kubernetes.io/region=example-region
    - topology.kubernetes.io/zone=partition-a
    - worker.garden.sapcloud.io/group=rolling
    - worker.gardener.cloud/cri-name=containerd
    - worker.gardener.cloud/gardener-node-agent-secret-name=gardener-node-agent-rolling-4b8f6fe0bb444eda
    - worker.gardener.cloud/pool=rolling
    - worker.gardener.cloud/system-components=true
secretRef: {name: shoot--dev--old-rolling-a69c3, namespace: shoot--dev--old}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  labels: {worker.gardener.cloud/pool: in-place}
  name: shoot--dev--old-in-place
  namespace: shoot--dev--old
spec:
  minReadySeconds: 500
  replicas: 1
  revisionHistoryLimit: 0
  selector: {matchLabels: {name: shoot--dev--old-in-place}}
  strategy: {inPlaceUpdate: {maxSurge: 0, maxUnavailable: 1, orchestrationType: Auto}, type: InPlaceUpdate}
  template:
    metadata: {labels: {name: shoot--dev--old-in-place, worker.gardener.cloud/name: old}}
    spec:
      class: {kind: MachineClass, name: shoot--dev--old-in-place-9336a}
      disableHealthTimeout: true
      nodeTemplate:
        metadata:
          labels:
            kubernetes.io/arch: amd64
            networking.gardener.cloud/node-local-dns-enabled: 'false'
            node.kubernetes.io/role: node
            worker.garden.sapcloud.io/group: in-place
            worker.gardener.cloud/cri-name: containerd
            worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-in-place
            worker.gardener.cloud/pool: in-place
            worker.gardener.cloud/system-components: 'true'
        spec: {}
status:
  availableReplicas: 1
  conditions:
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: Deployment has minimum availability., reason: MinimumReplicasAvailable, status: 'True', type: Available}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: MachineSet "shoot--dev--old-in-place-6ccf9" has successfully progressed., reason: NewMachineSetAvailable, status: 'True', type: Progressing}
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '2'}
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  labels: {worker.gardener.cloud/pool: rolling}
  name: shoot--dev--old-rolling
  namespace: shoot--dev--old
spec:
  minReadySeconds: 500
  replicas: 1
  revisionHistoryLimit: 0
  selector: {matchLabels: {name: shoot--dev--old-rolling}}
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}, type: RollingUpdate}
  template:
    metadata: {annotations: {rollout-workers: '2026-10-01 08:00:00 +0000 UTC'}, labels: {name: shoot--dev--old-rolling}}
    spec:
      class: {kind: MachineClass, name: shoot--dev--old-rolling-a69c3}
      nodeTemplate:
        metadata:
          annotations: {example.com/owner: storage-team}
          labels:
            example.com/workload: database
            kubernetes.io/arch: amd64
            networking.gardener.cloud/node-local-dns-enabled: 'false'
            node.kubernetes.io/role: node
            worker.garden.sapcloud.io/group: rolling
            worker.gardener.cloud/cri-name: containerd
            worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-rolling-4b8f6fe0bb444eda
            worker.gardener.cloud/pool: rolling
            worker.gardener.cloud/system-components: 'true'
        spec: {taints: [{effect: NoSchedule, key: example.com/workload, value: database}]}
status:
  availableReplicas: 1
  conditions:
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: Deployment has minimum availability., reason: MinimumReplicasAvailable, status: 'True', type: Available}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: MachineSet "shoot--dev--old-rolling-7954f" has successfully progressed., reason: NewMachineSetAvailable, status: 'True', type: Progressing}
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '1'
    deployment.kubernetes.io/max-replicas: '1'
    deployment.kubernetes.io/revision: '1'
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  labels: {machine-template-hash: '27795503', name: shoot--dev--old-in-place, worker.gardener.cloud/name: old}
  name: shoot--dev--old-in-place-6ccf9
  namespace: shoot--dev--old
  ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shoot--dev--old-in-place
spec:
  machineClass: {}
  minReadySeconds: 500
  replicas: 1
  selector: {matchLabels: {machine-template-hash: '27795503', name: shoot--dev--old-in-place}}
  template:
    metadata: {labels: {machine-template-hash: '27795503', name: shoot--dev--old-in-place, worker.gardener.cloud/name: old}}
    spec:
      class: {kind: MachineClass, name: shoot--dev--old-in-place-9336a}
      disableHealthTimeout: true
      nodeTemplate:
        metadata:
          labels:
            kubernetes.io/arch: amd64
            networking.gardener.cloud/node-local-dns-enabled: 'false'
            node.kubernetes.io/role: node
            worker.garden.sapcloud.io/group: in-place
            worker.gardener.cloud/cri-name: containerd
            worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-in-place
            worker.gardener.cloud/pool: in-place
            worker.gardener.cloud/system-components: 'true'
        spec: {}
status:
  availableReplicas: 1
  fullyLabeledReplicas: 1
  lastOperation: {lastUpdateTime: '2024-01-01T00:00:00Z'}
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: '1'
    deployment.kubernetes.io/max-replicas: '2'
    deployment.kubernetes.io/revision: '2'
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  labels: {machine-template-hash: '3510933439', name: shoot--dev--old-rolling}
  name: shoot--dev--old-rolling-7954f
  namespace: shoot--dev--old
  ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shoot--dev--old-rolling
spec:
  machineClass: {}
  minReadySeconds: 500
  replicas: 1
  selector: {matchLabels: {machine-template-hash: '3510933439', name: shoot--dev--old-rolling}}
  template:
    metadata:
      annotations: {rollout-workers: '2026-10-01 08:00:00 +0000 UTC'}
      labels: {machine-template-hash: '3510933439', name: shoot--dev--old-rolling}
    spec:
      class: {kind: MachineClass, name: shoot--dev--old-rolling-a69c3}
      nodeTemplate:
        metadata:
          annotations: {example.com/owner: storage-team}
          labels:
            example.com/workload: database
            kubernetes.io/arch: amd64
            networking.gardener.cloud/node-local-dns-enabled: 'false'
            node.kubernetes.io/role: node
            worker.garden.sapcloud.io/group: rolling
            worker.gardener.cloud/cri-name: containerd
            worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-rolling-4b8f6fe0bb444eda
            worker.gardener.cloud/pool: rolling
            worker.gardener.cloud/system-components: 'true'
        spec: {taints: [{effect: NoSchedule, key: example.com/workload, value: database}]}
status:
  availableReplicas: 1
  fullyLabeledReplicas: 1
  lastOperation: {lastUpdateTime: '2024-01-01T00:00:00Z'}
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: Machine
metadata:
  annotations: {machinepriority.machine.sapcloud.io: '3'}
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  labels:
    machine-template-hash: '27795503'
    name: shoot--dev--old-in-place
    node: shoot--dev--old-in-place-6ccf9-bphxz
    worker.gardener.cloud/name: old
  name: shoot--dev--old-in-place-6ccf9-bphxz
  namespace: shoot--dev--old
  ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shoot--dev--old-in-place-6ccf9
spec:
  class: {kind: MachineClass, name: shoot--dev--old-in-place-9336a}
  disableHealthTimeout: true
  nodeTemplate:
    metadata:
      labels:
        kubernetes.io/arch: amd64
        networking.gardener.cloud/node-local-dns-enabled: 'false'
        node.kubernetes.io/role: node
        worker.garden.sapcloud.io/group: in-place
        worker.gardener.cloud/cri-name: containerd
        worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-in-place
        worker.gardener.cloud/pool: in-place
        worker.gardener.cloud/system-components: 'true'
    spec: {}
  providerID: metal:///partition-a/958f39dd-8b55-4236-9aa3-c83004238c22
status:
  conditions:
    - {lastHeartbeatTime: '2024-01-01T00:00:00Z', lastTransitionTime: '2024-01-01T00:00:00Z', reason: KubeletReady, status: 'True', type: Ready}
  currentStatus: {lastUpdateTime: '2024-01-01T00:00:00Z', phase: Running}
  lastOperation:
    description: Machine shoot--dev--old-in-place-6ccf9-bphxz successfully joined the cluster in 7.620274668s
    lastUpdateTime: '2024-01-01T00:00:00Z'
    state: Successful
    type: Create
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: Machine
metadata:
  annotations: {machinepriority.machine.sapcloud.io: '3', rollout-workers: '2026-10-01 08:00:00 +0000 UTC'}
  finalizers: [machine.sapcloud.io/machine-controller-manager]
  generateName: shoot--dev--old-rolling-7954f-
  labels: {machine-template-hash: '3510933439', name: shoot--dev--old-rolling, node: shoot--dev--old-rolling-7954f-nhlsc}
  name: shoot--dev--old-rolling-7954f-nhlsc
  namespace: shoot--dev--old
  ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shoot--dev--old-rolling-7954f
spec:
  class: {kind: MachineClass, name: shoot--dev--old-rolling-a69c3}
  nodeTemplate:
    metadata:
      annotations: {example.com/owner: storage-team}
      labels:
        example.com/workload: database
        kubernetes.io/arch: amd64
        networking.gardener.cloud/node-local-dns-enabled: 'false'
        node.kubernetes.io/role: node
        worker.garden.sapcloud.io/group: rolling
        worker.gardener.cloud/cri-name: containerd
        worker.gardener.cloud/gardener-node-agent-secret-name: gardener-node-agent-rolling-4b8f6fe0bb444eda
        worker.gardener.cloud/pool: rolling
        worker.gardener.cloud/system-components: 'true'
    spec: {taints: [{effect: NoSchedule, key: example.com/workload, value: database}]}
  providerID: metal:///partition-a/49a42052-67da-4d14-974f-8980bd2b35e0
status:
  conditions:
    - {lastHeartbeatTime: '2024-01-01T00:00:00Z', lastTransitionTime: '2024-01-01T00:00:00Z', reason: KubeletReady, status: 'True', type: Ready}
  currentStatus: {lastUpdateTime: '2024-01-01T00:00:00Z', phase: Running}
  lastOperation:
    description: Machine shoot--dev--old-rolling-7954f-nhlsc successfully joined the cluster in 1.860485693s
    lastUpdateTime: '2024-01-01T00:00:00Z'
    state: Successful
    type: Create
