# The fields that the provider knows. A list has the fields of its items, "*" is any key, and a field without children
# is taken whole.
clientConnection: {kubeconfig: , acceptContentTypes: , contentType: , qps: , burst: }
healthCheckConfig:
  syncPeriod:
  shootRESTOptions: {qps: , burst: , timeout: }
machineImages: {name: , version: , image: }
firewallInternalPrefixes:
etcd:
  storage: {className: , eventsClassName: , capacity: }
  backup: {schedule: , deltaSnapshotPeriod: }
  isEvictionAllowed:
storage:
  duros:
    enabled:
    partitionConfig:
      "*":
        endpoints:
        apiEndpoint:
        adminKey:
        adminToken:
        apiCA:
        apiCert:
        apiKey:
        storageClasses: {name: , replicaCount: , compression: , encryption: }
imagePullPolicy:
imagePullSecret: {encodedDockerConfigJSON: , inShoots: }
networkPolicies:
  enabled: # The chart's own switch, which the provider does not get.
  ingressController: {namespace: , podSelector: }
bastion:
  dns: {enabled: }
audit: {allowedEgressCIDRs: }
wipeProtection: {enabled: }
