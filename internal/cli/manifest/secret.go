package manifest

import corev1 "k8s.io/api/core/v1"

// MergeStringData does what an API server does when it stores a Secret.
func MergeStringData(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
}
