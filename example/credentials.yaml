# How the project's shoots sign in to metal-api.
apiVersion: v1
kind: Secret
metadata:
  name: metal
  namespace: garden-dev
stringData:
  # The key of metal-api's HMAC type Metal-Admin.
  metalAPIHMac: replace-with-your-key
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata:
  name: metal
  namespace: garden-dev
provider:
  type: metal
credentialsRef:
  apiVersion: v1
  kind: Secret
  name: metal
  namespace: garden-dev
