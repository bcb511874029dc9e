package protection

import corev1 "k8s.io/api/core/v1"

// IsLocal reports whether a volume lies on a node's own disks.
func IsLocal(spec *corev1.PersistentVolumeSpec) bool {
	return isLocal(&corev1.PersistentVolume{Spec: *spec})
}
