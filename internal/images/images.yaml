# Operators override these entries by name, so the names are interface.
images:
- name: gardener-extension-provider-metal # the tag is the running binary's version
  repository: ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal
- name: machine-controller-manager-provider-metal # used only if an override names it
  repository: ghcr.io/metal-stack/machine-controller-manager-provider-metal
  tag: v0.1.28
- name: metalccm
  repository: ghcr.io/metal-stack/metal-ccm
  tag: v0.9.10
- name: firewall-controller-manager # keep in step with go.mod, from which its CRDs are generated
  repository: ghcr.io/metal-stack/firewall-controller-manager
  tag: v0.6.1
