package gardenlet

import (
	"cmp"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// StartCARotation makes the next Reconcile add new CAs beside the old ones.
func (s *Shoot) StartCARotation() {
	s.rotate(func(rotation *gardencorev1beta1.ShootCredentialsRotation, now metav1.Time) {
		rotation.CertificateAuthorities = &gardencorev1beta1.CARotation{Phase: gardencorev1beta1.RotationPreparing, LastInitiationTime: &now}
	})
}

// CompleteCARotation makes the next Reconcile drop the old CAs. It follows StartCARotation and its Reconcile.
func (s *Shoot) CompleteCARotation() {
	s.rotate(func(rotation *gardencorev1beta1.ShootCredentialsRotation, _ metav1.Time) {
		rotation.CertificateAuthorities.Phase = gardencorev1beta1.RotationCompleting
	})
}

// RotateSSHKey makes the next Reconcile issue a new key pair.
func (s *Shoot) RotateSSHKey() {
	s.rotate(func(rotation *gardencorev1beta1.ShootCredentialsRotation, now metav1.Time) {
		rotation.SSHKeypair = &gardencorev1beta1.ShootSSHKeypairRotation{LastInitiationTime: &now}
	})
}

func (s *Shoot) rotate(edit func(*gardencorev1beta1.ShootCredentialsRotation, metav1.Time)) {
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		rotation := rotationOf(shoot)
		edit(rotation, metav1.Now().Rfc3339Copy())
		shoot.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: rotation}
	})
}

// rotationOf is never nil.
func rotationOf(shoot *gardencorev1beta1.Shoot) *gardencorev1beta1.ShootCredentialsRotation {
	return cmp.Or(ptr.Deref(shoot.Status.Credentials, gardencorev1beta1.ShootCredentials{}).Rotation, &gardencorev1beta1.ShootCredentialsRotation{})
}

// rotationTimes names the secrets whose rotation has been asked for.
func rotationTimes(shoot *gardencorev1beta1.Shoot) map[string]time.Time {
	times, rotation := map[string]time.Time{}, rotationOf(shoot)
	if cas := rotation.CertificateAuthorities; cas != nil && cas.LastInitiationTime != nil {
		times[v1beta1constants.SecretNameCACluster], times[v1beta1constants.SecretNameCAKubelet] = cas.LastInitiationTime.Time, cas.LastInitiationTime.Time
	}
	if key := rotation.SSHKeypair; key != nil && key.LastInitiationTime != nil {
		times[v1beta1constants.SecretNameSSHKeyPair] = key.LastInitiationTime.Time
	}
	return times
}

// finishRotationPhase follows a successful reconcile.
func finishRotationPhase(shoot *gardencorev1beta1.Shoot) {
	switch cas := rotationOf(shoot).CertificateAuthorities; {
	case cas == nil:
	case cas.Phase == gardencorev1beta1.RotationPreparing:
		cas.Phase = gardencorev1beta1.RotationPrepared
	case cas.Phase == gardencorev1beta1.RotationCompleting:
		cas.Phase = gardencorev1beta1.RotationCompleted
	}
}
