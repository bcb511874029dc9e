# The provider's values in the shape that metal-roles gives them, with Python's booleans, JSON inside the YAML, a retired
# key, an override without a tag, and one whose variables are unset.
image:
  repository: "mirror.example.com/gardener-extension-provider-metal"
  tag: "v1.2.3"
  pullPolicy: Always
config:
  networkPolicies:
    enabled: true
  machineImages:
    - {name: "debian", version: "12.0", image: "debian-12.0"}
    - {name: "debian", version: "12.0.20260901", image: "debian-12.0.20260901"}
  firewallInternalPrefixes: ["198.51.100.0/24"]
  etcd:
    backup: {schedule: "30 */4 * * *", deltaSnapshotPeriod: "10m"}
    isEvictionAllowed: false
  storage:
    duros:
      enabled: True
      partitionConfig: {"partition-a": {
        "endpoints": ["198.51.100.10:4420"], "apiEndpoint": "storage.example.com:443", "adminKey": "duros-key", "adminToken": "duros-token",
        "apiCA": null, "apiCert": null, "apiKey": null, "storageClasses": [{"name": "gold", "replicaCount": 3, "compression": false}]}}
  imagePullPolicy: Always
  imagePullSecret:
    encodedDockerConfigJSON: eyJhdXRocyI6eyJtaXJyb3IuZXhhbXBsZS5jb20iOnsiYXV0aCI6ImNIVnNiRHB6WldOeVpYUT0ifX19
  egressDestinations: [{"matchPattern": "*.example.org", "port": 8443, "protocol": "TCP"}]
imageVectorOverwrite: |
  images:
  - name: csi-lvm-controller
    sourceRepository: git.example.com/csi-lvm
    repository: mirror.example.com/csi-lvm-controller
    tag: v0.9.0
  - name: csi-lvm-provisioner
    repository: mirror.example.com/csi-lvm-provisioner
  - name: droptailer
    repository: mirror.example.com/droptailer
    tag: v0.2.21
  - name: duros-controller
    repository: mirror.example.com/duros-controller
    tag: v0.12.1
  - name: firewall-controller-manager
    repository: mirror.example.com/firewall-controller-manager
    tag: v0.6.1
  - name: machine-controller-manager-provider-metal
    sourceRepository: git.example.com/stock-driver
    repository:
    tag:
  - name: metalccm
    repository: mirror.example.com/metal-ccm
    tag: v0.9.10
  - name: node-init
    repository: mirror.example.com/node-init
    tag: v0.1.8
