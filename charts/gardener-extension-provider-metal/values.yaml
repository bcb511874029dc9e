# A null counts as unset, as does "" in place of text. An unknown key is refused below `config`, and ignored elsewhere.

image:
  repository: ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal
  # The chart's version if empty. It may be a digest, or end in one.
  tag: ""
  pullPolicy: IfNotPresent

# In a seed, Gardener raises this to two.
replicaCount: 1
# If empty, requests of 125m CPU and 224Mi memory, which cover a seed with 250 shoots.
resources: {}
vpa:
  enabled: true
  updatePolicy:
    updateMode: Recreate

controllers:
  audit:
    concurrentSyncs: 5
  bastion:
    concurrentSyncs: 5
  controlplane:
    concurrentSyncs: 5
  environments:
    concurrentSyncs: 5
  healthcheck:
    concurrentSyncs: 5
  infrastructure:
    concurrentSyncs: 5
  worker:
    concurrentSyncs: 5
  heartbeat:
    renewIntervalSeconds: 30
  ignoreOperationAnnotation: false
disableControllers: []
disableWebhooks: []

logLevel: info
logFormat: json

# An image vector, as text, whose entries replace the built-in ones. An empty field keeps the built-in value.
imageVectorOverwrite: ""

# For metrics, webhooks and health.
usablePorts: [8080, 443, 8081]
# These three take the place of an entry above. Each is a number, or a template where Gardener lets one through.
metricsPort: ""
healthPort: ""
webhookConfig:
  serverPort: ""
  servicePort: 443

metrics:
  enableScraping: true
  enableAlerts: true
  enableDashboard: true

# The fields of the ControllerConfiguration. Its imagePullSecret also pulls the image above.
config:
  networkPolicies:
    # Opens the way to the seed's ingress controller. Unless ingressController has a namespace and a podSelector, that
    # is app.kubernetes.io/name=ingress-nginx in the namespace ingress-nginx. In that namespace, a podSelector adds to
    # this label unless it sets it to null.
    enabled: false

# gardenlet fills this in.
gardener: {}
