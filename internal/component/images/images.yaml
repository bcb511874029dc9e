# Operators override these entries by name, so the names are interface.
images:
- name: gardener-extension-provider-metal # only without --image; the tag is the binary's version
  repository: ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal
- name: metalccm
  repository: ghcr.io/metal-stack/metal-ccm
  tag: v0.9.10
- name: firewall-controller-manager # keep in step with go.mod, from which its CRDs are generated
  repository: ghcr.io/metal-stack/firewall-controller-manager
  tag: v0.6.1
- name: droptailer
  repository: ghcr.io/metal-stack/droptailer
  tag: v0.2.15
- name: metallb-controller # keep in step with go.mod; the health sidecar cannot read the HTTPS metrics of v0.16
  repository: quay.io/metallb/controller
  tag: v0.15.2
- name: metallb-speaker
  repository: quay.io/metallb/speaker
  tag: v0.15.2
- name: metallb-health-sidecar
  repository: ghcr.io/metal-stack/metallb-health-sidecar
  tag: v0.1.2
- name: node-init
  repository: ghcr.io/metal-stack/node-init
  tag: v0.1.8
- name: csi-lvm-controller
  repository: ghcr.io/metal-stack/csi-lvm-controller
  tag: v0.9.0
- name: csi-lvm-provisioner
  repository: ghcr.io/metal-stack/csi-lvm-provisioner
  tag: v0.9.0
- name: duros-controller
  repository: ghcr.io/metal-stack/duros-controller
  tag: v0.12.1
