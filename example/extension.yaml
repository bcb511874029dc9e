# Generated. Apply it to the cluster in which gardener-operator runs, once the image and the charts are in your registry.
apiVersion: operator.gardener.cloud/v1alpha1
kind: Extension
metadata:
  name: provider-metal
  annotations:
    security.gardener.cloud/pod-security-enforce: restricted
spec:
  resources:
    - {kind: Bastion, type: metal}
    - {kind: ControlPlane, type: metal}
    - {kind: Infrastructure, type: metal}
    - {kind: Worker, type: metal}
    - kind: Extension
      type: metal-audit
      workerlessSupported: true
      # The forwarder must be there for as long as the API server may wait for it.
      lifecycle: {reconcile: BeforeKubeAPIServer, delete: AfterKubeAPIServer, migrate: AfterKubeAPIServer}
    - kind: Extension
      type: metal-environments
      reconcileTimeout: 10m
      # By then the shoot has the firewall's kinds, and no node waits for an environment.
      lifecycle: {reconcile: AfterWorker, delete: BeforeKubeAPIServer, migrate: BeforeKubeAPIServer}
  deployment:
    admission:
      runtimeCluster:
        helm:
          ociRepository:
            ref: "ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal/charts/admission-metal-runtime:0.0.0-dev"
      virtualCluster:
        helm:
          ociRepository:
            ref: "ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal/charts/admission-metal-application:0.0.0-dev"
      values:
        image:
          repository: "ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal"
          tag: "v0.0.0-dev"
    extension:
      # The provider keeps each Shoot's status.networking.egressCIDRs up to date in the garden.
      injectGardenKubeconfig: true
      helm:
        ociRepository:
          ref: "ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal/charts/gardener-extension-provider-metal:0.0.0-dev"
      values:
        image:
          repository: "ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal"
          tag: "v0.0.0-dev"
