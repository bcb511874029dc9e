package v1alpha1

// Keys of the credentials secret. Exactly one of them has a value.
const (
	// SecretKeyHMAC holds the HMAC key of metal-api's Metal-Admin type.
	SecretKeyHMAC = "metalAPIHMac"
	// SecretKeyToken holds a bearer token.
	SecretKeyToken = "metalAPIKey"
)

// AnnotationAllowWipe with the value "true" consents to the loss of local volumes. It goes on a Node, a claim, a
// StorageClass, a worker pool or a Shoot.
const AnnotationAllowWipe = GroupName + "/allow-wipe"

// Annotations on a Shoot.
const (
	// AnnotationKeepWorkerHash, whatever its value, makes every pool keep its MachineClass name, so that no node rolls.
	AnnotationKeepWorkerHash = "cluster.metal-stack.io/keep-worker-hash"
	// AnnotationUseWorkerHashPrefix, followed by a pool's name, states the hash that the pool keeps.
	// It counts only together with AnnotationKeepWorkerHash.
	AnnotationUseWorkerHashPrefix = "cluster.metal-stack.io/use-worker-hash-"
)
