# How the seeds' Shoots sign in to metal-api. They have a metal project of their own, apart from every tenant's.
apiVersion: core.gardener.cloud/v1beta1
kind: InternalSecret
metadata:
  name: seeds
  namespace: garden
stringData:
  metalAPIHMac: replace-with-your-key
  allowedProjectIDs: 00000000-0000-4000-8000-000000000002
  allowedNetworkIDs: internet
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata:
  name: seeds
  namespace: garden
provider:
  type: metal
credentialsRef:
  apiVersion: core.gardener.cloud/v1beta1
  kind: InternalSecret
  name: seeds
  namespace: garden
