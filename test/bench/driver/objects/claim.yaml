# A bound claim of csi-lvm. The benchmark adds the names.
metadata:
  annotations:
    pv.kubernetes.io/bind-completed: "yes"
    pv.kubernetes.io/bound-by-controller: "yes"
    volume.beta.kubernetes.io/storage-provisioner: metal-stack.io/csi-lvm
    volume.kubernetes.io/selected-node: shoot--dev--web-default-5d7b9-00000
    volume.kubernetes.io/storage-provisioner: metal-stack.io/csi-lvm
  finalizers: [kubernetes.io/pvc-protection]
  labels: {app.kubernetes.io/instance: orders, app.kubernetes.io/name: database}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: csi-lvm
status:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  phase: Bound
