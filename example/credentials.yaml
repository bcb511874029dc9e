# How the project's shoots sign in to metal-api. The operator applies both objects.
# The project's members cannot read an InternalSecret. They could read a Secret, and the key opens all of metal-api.
apiVersion: core.gardener.cloud/v1beta1
kind: InternalSecret
metadata:
  name: metal
  namespace: garden-dev
stringData:
  # The key of metal-api's HMAC type Metal-Admin.
  metalAPIHMac: replace-with-your-key
  # The metal projects and firewall networks that these shoots may use. Without a list, they may use any.
  allowedProjectIDs: 00000000-0000-4000-8000-000000000001
  allowedNetworkIDs: internet
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata:
  name: metal
  namespace: garden-dev
provider:
  type: metal
credentialsRef:
  apiVersion: core.gardener.cloud/v1beta1
  kind: InternalSecret
  name: metal
  namespace: garden-dev
