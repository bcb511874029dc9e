package shoot

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"
)

// IsPreparingRotation reports whether a successful reconcile would tell Gardener that all nodes have the new credentials.
func IsPreparingRotation(shoot *gardencorev1beta1.Shoot) bool {
	// Gardener forgets a pool's pending rollout as soon as that starts.
	isPreparing := func(phase gardencorev1beta1.CredentialsRotationPhase, pending []gardencorev1beta1.PendingWorkersRollout) bool {
		return phase == gardencorev1beta1.RotationPreparing || phase == gardencorev1beta1.RotationWaitingForWorkersRollout && len(pending) == 0
	}
	rotation := ptr.Deref(ptr.Deref(shoot.Status.Credentials, gardencorev1beta1.ShootCredentials{}).Rotation, gardencorev1beta1.ShootCredentialsRotation{})
	cas, key := rotation.CertificateAuthorities, rotation.ServiceAccountKey
	return cas != nil && isPreparing(cas.Phase, cas.PendingWorkersRollouts) || key != nil && isPreparing(key.Phase, key.PendingWorkersRollouts)
}

// StartsRotation reports whether an operation in a Shoot's annotation starts a rotation that rolls the nodes.
func StartsRotation(operation string) bool {
	return operation == v1beta1constants.OperationRotateCredentialsStart || operation == v1beta1constants.OperationRotateCAStart ||
		operation == v1beta1constants.OperationRotateServiceAccountKeyStart
}
