# Admission's values in the shape that metal-roles gives them. Its defaulter is null unless a CIDR is set.
image:
  repository: "mirror.example.com/gardener-extension-provider-metal"
  tag: "v1.2.3"
  pullPolicy: Always
replicaCount: 2
webhookConfig: {serverPort: 443}
vpa: {enabled: True}
defaulter:
