# A bound volume of csi-lvm. The benchmark adds its name, its claim and its node.
metadata:
  annotations:
    lvmProvisionerIdentity: shoot--dev--web-default-5d7b9-00000
    pv.kubernetes.io/provisioned-by: metal-stack.io/csi-lvm
  finalizers: [kubernetes.io/pv-protection]
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  local: {path: /tmp/csi-lvm/pvc-0b6e2f0c-1111-4222-8333-000000000000}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In}]
  persistentVolumeReclaimPolicy: Delete
  storageClassName: csi-lvm
status:
  phase: Bound
