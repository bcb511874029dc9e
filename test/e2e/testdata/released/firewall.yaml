# The firewall that replaced the adopted one after the migration.
apiVersion: firewall.metal-stack.io/v2
kind: FirewallDeployment
metadata:
  annotations: {metal.provider.extensions.gardener.cloud/shoot-firewall-image: firewall-ubuntu-3.0.20260601}
  finalizers: [firewall.metal-stack.io/firewall-controller-manager]
  labels: {gardener-shoot-namespace: shoot--dev--old}
  name: shoot-firewall
  namespace: shoot--dev--old
spec:
  autoUpdate: {machineImage: false}
  replicas: 1
  selector: {cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001}
  strategy: RollingUpdate
  template:
    metadata: {labels: {cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001}}
    spec:
      allowedNetworks: {egress: [192.0.2.0/24, 198.51.100.0/24], ingress: [192.0.2.0/24]}
      controllerURL: https://downloads.example.com/firewall-controller/v2.5.0/firewall-controller
      controllerVersion: v2.5.0
      dnsServerAddress: 198.51.100.53
      egressRules: [{ips: [198.19.0.10], networkID: internet}]
      image: firewall-ubuntu-3.0.20260601
      internalPrefixes: [198.51.100.0/24]
      interval: 10s
      networks: [internet, 4d0146fd-bc66-4358-8ff5-fd567e3d64c4]
      partition: partition-a
      project: project-old
      rateLimits: [{networkID: internet, rate: 100}]
      size: n1-medium-x86
      sshPublicKeys: ['{{ .SSHKey }}']
      userdata: '{{ .FirewallUserData }}'
status:
  conditions:
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: RBAC provisioned successfully., reason: Provisioned, status: 'True', type: RBACProvisioned}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: Deployment has minimum availability., reason: MinimumReplicasAvailable, status: 'True', type: Available}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: FirewallSet "shoot-firewall-c8fc6" has successfully progressed., reason: NewFirewallSetAvailable, status: 'True', type: Progressing}
  observedRevision: 1
  progressingReplicas: 0
  readyReplicas: 1
  targetReplicas: 1
  unhealthyReplicas: 0
---
apiVersion: firewall.metal-stack.io/v2
kind: FirewallSet
metadata:
  annotations: {firewall.metal-stack.io/revision: '1'}
  finalizers: [firewall.metal-stack.io/firewall-controller-manager]
  labels: {gardener-shoot-namespace: shoot--dev--old}
  name: shoot-firewall-c8fc6
  namespace: shoot--dev--old
  ownerReferences:
    - apiVersion: firewall.metal-stack.io/v2
      blockOwnerDeletion: true
      controller: true
      kind: FirewallDeployment
      name: shoot-firewall
spec:
  distance: 0
  replicas: 1
  selector: {cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001}
  template:
    metadata: {labels: {cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001}}
    spec:
      allowedNetworks: {egress: [192.0.2.0/24, 198.51.100.0/24], ingress: [192.0.2.0/24]}
      controllerURL: https://downloads.example.com/firewall-controller/v2.5.0/firewall-controller
      controllerVersion: v2.5.0
      dnsServerAddress: 198.51.100.53
      egressRules: [{ips: [198.19.0.10], networkID: internet}]
      image: firewall-ubuntu-3.0.20260601
      internalPrefixes: [198.51.100.0/24]
      interval: 10s
      networks: [internet, 4d0146fd-bc66-4358-8ff5-fd567e3d64c4]
      partition: partition-a
      project: project-old
      rateLimits: [{networkID: internet, rate: 100}]
      size: n1-medium-x86
      sshPublicKeys: ['{{ .SSHKey }}']
      userdata: '{{ .FirewallUserData }}'
status: {observedRevision: 1, progressingReplicas: 0, readyReplicas: 1, targetReplicas: 1, unhealthyReplicas: 0}
---
apiVersion: firewall.metal-stack.io/v2
kind: Firewall
metadata:
  finalizers: [firewall.metal-stack.io/firewall-controller-manager]
  labels: {cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001, gardener-shoot-namespace: shoot--dev--old}
  name: shoot--dev--old-firewall-c90ad
  namespace: shoot--dev--old
  ownerReferences:
    - apiVersion: firewall.metal-stack.io/v2
      blockOwnerDeletion: true
      controller: true
      kind: FirewallSet
      name: shoot-firewall-c8fc6
distance: 0
spec:
  allowedNetworks: {egress: [192.0.2.0/24, 198.51.100.0/24], ingress: [192.0.2.0/24]}
  controllerURL: https://downloads.example.com/firewall-controller/v2.5.0/firewall-controller
  controllerVersion: v2.5.0
  dnsServerAddress: 198.51.100.53
  egressRules: [{ips: [198.19.0.10], networkID: internet}]
  image: firewall-ubuntu-3.0.20260601
  internalPrefixes: [198.51.100.0/24]
  interval: 10s
  networks: [internet, 4d0146fd-bc66-4358-8ff5-fd567e3d64c4]
  partition: partition-a
  project: project-old
  rateLimits: [{networkID: internet, rate: 100}]
  size: n1-medium-x86
  sshPublicKeys: ['{{ .SSHKey }}']
  userdata: '{{ .FirewallUserData }}'
status:
  conditions:
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: Firewall "shoot--dev--old-firewall-c90ad" created successfully., reason: Created, status: 'True', type: Created}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: Successfully deployed firewall-monitor., reason: Deployed, status: 'True', type: MonitorDeployed}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: Controller does not support distance reconciliation., reason: NotChecking, status: 'True', type: Distance}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: Firewall "shoot--dev--old-firewall-c90ad" is phoning home and alive., reason: Ready, status: 'True', type: Ready}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: All firewall conditions have been met., reason: Provisioned, status: 'True', type: Provisioned}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: 'Controller reconciled shoot at 2024-01-01 00:00:00 +0000 UTC.', reason: Connected, status: 'True', type: Connected}
    - {lastTransitionTime: '2024-01-01T00:00:00Z', lastUpdateTime: '2024-01-01T00:00:00Z', message: 'Controller reconciled firewall at 2024-01-01 00:00:00 +0000 UTC.', reason: Connected, status: 'True', type: SeedConnected}
  controllerStatus: {actualVersion: v2.5.0, lastRun: '2024-01-01T00:00:00Z', lastRunAgainstSeed: '2024-01-01T00:00:00Z'}
  firewallNetworks:
    - asn: 4200000003
      ips: [198.18.0.2]
      nat: false
      networkID: underlay-partition-a
      networkType: underlay
      prefixes: [198.18.0.0/22]
      vrf: 0
    - asn: 4200000003
      ips: [10.0.0.4]
      nat: false
      networkID: 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
      networkType: privateprimaryunshared
      prefixes: [10.0.0.0/22]
      vrf: 101
    - asn: 4200000003
      destinationPrefixes: [0.0.0.0/0]
      ips: [198.19.0.3]
      nat: true
      networkID: internet
      networkType: external
      prefixes: [198.19.0.0/24]
      vrf: 100
  machineStatus:
    allocationTimestamp: '2024-01-01T00:00:00Z'
    imageID: firewall-ubuntu-3.0.20260601
    lastEvent: {event: Phoned Home, message: '', timestamp: '2024-01-01T00:00:00Z'}
    liveliness: Alive
    machineID: cc85f218-b0df-4ed9-947c-cc1eefe18c0d
  phase: Running
  shootAccess:
    apiServerURL: https://api.old.dev.sandbox.test
    genericKubeconfigSecretName: '{{ .GenericKubeconfig }}'
    namespace: shoot--dev--old
    tokenSecretName: shoot-access-firewall-controller-manager
