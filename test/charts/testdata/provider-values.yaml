# Values as a deployment tool leaves them after some years: with retired keys, nulls and empty strings.
image:
  repository: mirror.example.com/gardener-extension-provider-metal
  tag: v1.2.3
  pullPolicy: Always
replicaCount: 2
resources:
ignoreResources: false
controllers:
  controlplane:
    concurrentSyncs: 20
  infrastructure:
  healthcheck:
    concurrentSyncs:
  backupbucket:
    concurrentSyncs: 5
  ignoreOperationAnnotation: true
disableControllers:
disableWebhooks: [seedprovider, shoot]
metricsPort: "{{ index .Values.usablePorts 0 }}"
healthPort: "{{ index .Values.usablePorts 2 }}"
webhookConfig:
  serverPort: "{{ index .Values.usablePorts 1 }}"
imageVectorOverwrite: |
  images:
  - name: metalccm
    repository: mirror.example.com/metal-ccm
config:
  clientConnection:
    acceptContentTypes: application/json
    contentType: application/json
    qps: 100
    burst: 130
  auth:
    enabled: true
    providerTenant: example
  clusterAudit:
  machineImages:
  - {name: ubuntu, version: "24.04", image: ubuntu-24.04}
  firewallInternalPrefixes:
  etcd:
    storage:
      className:
      capacity: ""
    backup:
      schedule: "0 */2 * * *"
      deltaSnapshotPeriod: 5m
      isEvictionAllowed: true
  storage:
    duros:
      enabled: true
      partitionConfig:
        partition-a:
          endpoints: ["198.51.100.10:4420"]
          apiEndpoint: storage.example.com:443
          adminKey: |
            -----BEGIN KEY-----
            s31337: {{ x }} $(y)
          adminToken: "true"
          apiCA: ""
          storageClasses:
          - {name: gold, replicaCount: 3, compression: true, encryption: null}
  imagePullPolicy: IfNotPresent
  imagePullSecret:
    encodedDockerConfigJSON: eyJhdXRocyI6e319
  networkPolicies:
    enabled: true
    ingressController:
      namespace:
      podSelector:
