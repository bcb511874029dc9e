# What the release and its machine driver added to gardenlet's own objects.
# The health conditions are left out, so that the new version has to report them.
apiVersion: v1
kind: Secret
metadata: {finalizers: [machine.sapcloud.io/machine-controller], name: cloudprovider, namespace: shoot--dev--old}
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Infrastructure
metadata:
  annotations:
    metal.provider.extensions.gardener.cloud/partition: partition-a
    metal.provider.extensions.gardener.cloud/project: project-old
  finalizers: [extensions.gardener.cloud/infrastructure]
  name: old
  namespace: shoot--dev--old
status:
  egressCIDRs: [198.19.0.10/32, 198.19.0.3/32]
  networking: {nodes: [10.0.0.0/22], pods: [10.240.0.0/13], services: [10.248.0.0/18]}
  nodesCIDR: 10.0.0.0/22
  providerStatus:
    apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
    firewall: {machineID: ''}
    kind: InfrastructureStatus
  state:
    firewalls:
      - |
        apiVersion: firewall.metal-stack.io/v2
        distance: 0
        kind: Firewall
        metadata:
          annotations:
            metal.provider.extensions.gardener.cloud/shoot-firewall-image: firewall-ubuntu-3.0.20260601
          creationTimestamp: "2024-01-01T00:00:00Z"
          labels:
            cluster.metal-stack.io/id: 5e1ea5ed-0000-4000-8000-000000000001
            gardener-shoot-namespace: shoot--dev--old
          name: shoot--dev--old-firewall-697a9
          namespace: shoot--dev--old
        spec:
          allowedNetworks:
            egress:
            - 192.0.2.0/24
            - 198.51.100.0/24
            ingress:
            - 192.0.2.0/24
          controllerURL: https://downloads.example.com/firewall-controller/v2.5.0/firewall-controller
          controllerVersion: v2.5.0
          dnsServerAddress: 198.51.100.53
          egressRules:
          - ips:
            - 198.19.0.10
            networkID: internet
          image: firewall-ubuntu-3.0.20260601
          internalPrefixes:
          - 198.51.100.0/24
          interval: 10s
          networks:
          - internet
          - 4d0146fd-bc66-4358-8ff5-fd567e3d64c4
          partition: partition-a
          project: project-old
          rateLimits:
          - networkID: internet
            rate: 100
          size: n1-medium-x86
          sshPublicKeys:
          - {{ .SSHKey }}
        status:
          conditions: null
          phase: ""
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: ControlPlane
metadata: {finalizers: [extensions.gardener.cloud/controlplane], name: old, namespace: shoot--dev--old}
status: {}
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Worker
metadata: {finalizers: [extensions.gardener.cloud/worker], name: old, namespace: shoot--dev--old}
status:
  inPlaceUpdates: {workerPoolToHashMap: {in-place: 693fbedeaa902309}}
  machineDeployments:
    - {maximum: 2, minimum: 1, name: shoot--dev--old-rolling}
    - {maximum: 1, minimum: 1, name: shoot--dev--old-in-place}
  machineDeploymentsLastUpdateTime: '2024-01-01T00:00:00Z'
  providerStatus:
    apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
    kind: WorkerStatus
    machineImages:
      - {image: ubuntu-24.04.20260901, name: ubuntu, version: 24.4.20260901}
      - {image: debian-12.0.20260901, name: debian, version: 12.0.20260901}
