# A null counts as unset, as does "" in place of text. A key that is not listed here is ignored.

image:
  repository: ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal
  # The chart's version if empty. It may be a digest, or end in one.
  tag: ""
  pullPolicy: IfNotPresent
# Secrets in the release's namespace, as in [{name: registry}].
imagePullSecrets: []

replicaCount: 1
# Requests of 20m CPU and 64Mi memory if empty.
resources: {}
vpa:
  enabled: true
  updatePolicy:
    updateMode: Recreate

metricsPort: 8080
healthPort: 8081
webhookConfig:
  serverPort: 10250
service:
  topologyAwareRouting:
    enabled: false
metrics:
  enableScraping: true

logLevel: info
logFormat: json

# Overrides of the Shoots' defaults. A key such as podsCIDR becomes the variable DEFAULTER_PODSCIDR.
defaulter: {}
requireTenantAnnotation: true
disableWebhooks: []

# The garden's kubeconfig, as text. gardener-operator brings its own.
kubeconfig: ""

# gardener-operator fills this in.
gardener:
  virtualCluster:
    # false if the garden's API server is that of the cluster in which the pod runs.
    enabled: true
    # The namespace in the garden that owns the webhook configurations; the release's if empty.
    namespace: ""
  runtimeCluster:
    priorityClassName: ""
