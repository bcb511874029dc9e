package admission

import (
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// reconcileForAnnotations asks Gardener for a reconcile if an update gives or withdraws the Shoot's consent, or asks for
// the newest firewall image. An annotation alone does not raise the generation, so gardenlet would not carry it to the seed.
func reconcileForAnnotations(shoot, stored *gardencorev1beta1.Shoot) {
	if !mayHaveNodes(stored) {
		return
	}
	if !consentDiffers(shoot.Annotations, stored.Annotations) && !metalv1alpha1.RequestsFirewallUpdate(shoot.Annotations, stored.Annotations) {
		return
	}
	// The state comes from the stored Shoot, because the request holds whatever status the client has sent.
	state := stored.Status.LastOperation.State
	switch {
	case len(v1beta1helper.GetShootGardenerOperations(shoot.Annotations)) > 0:
		// The user's operation stays. Gardener refuses some operations beside others.
	case specStartsReconcile(shoot, stored):
		// Gardener would leave our operation on the Shoot, where a later update would trigger it.
	case v1beta1helper.ShootConfinesSpecUpdateRollout(shoot.Spec.Maintenance) && state == gardencorev1beta1.LastOperationStateSucceeded:
		// A reconcile would roll out the edits that wait for the maintenance window.
	case state == gardencorev1beta1.LastOperationStateFailed:
		metav1.SetMetaDataAnnotation(&shoot.ObjectMeta, v1beta1constants.GardenerOperation, v1beta1constants.ShootOperationRetry)
	default:
		metav1.SetMetaDataAnnotation(&shoot.ObjectMeta, v1beta1constants.GardenerOperation, v1beta1constants.GardenerOperationReconcile)
	}
}

// warnOfDelays warns of each changed consent and each request that starts no reconcile. Only the validating webhook can
// call it, because Gardener raises the generation after the mutating webhooks.
func warnOfDelays(report *validation.Report, shoot, stored *gardencorev1beta1.Shoot) {
	if !mayHaveNodes(stored) || shoot.Generation != stored.Generation {
		return
	}
	// A maintenance ends with a reconcile, unless the last operation has failed.
	maintains := impact.AsksForMaintenance(stored, shoot) && stored.Status.LastOperation.State != gardencorev1beta1.LastOperationStateFailed
	if metalv1alpha1.RequestsFirewallUpdate(shoot.Annotations, stored.Annotations) && !maintains {
		report.Warn(field.NewPath("metadata", "annotations").Key(metalv1alpha1.AnnotationUpdateFirewallImage),
			"this request starts no reconcile, and waits for the shoot's next one; gardener.cloud/operation=reconcile starts one, which rolls out confined edits too")
	}
	warn := func(owner *field.Path) {
		report.Warn(owner.Child("annotations").Key(metalv1alpha1.AnnotationAllowWipe),
			"this change starts no reconcile, and takes effect with the shoot's next one; only a withdrawal applies sooner, if the provider can reach the garden")
	}
	if consentDiffers(shoot.Annotations, stored.Annotations) {
		warn(field.NewPath("metadata"))
	}
	for i, pool := range shoot.Spec.Provider.Workers {
		if old := validation.PoolNamed(stored, pool.Name); old != nil && consentDiffers(pool.Annotations, old.Annotations) {
			warn(field.NewPath("spec", "provider", "workers").Index(i))
		}
	}
}

// mayHaveNodes is false for a new or workerless shoot. It is also false during a deletion, which needs no consent.
func mayHaveNodes(stored *gardencorev1beta1.Shoot) bool {
	return stored != nil && stored.DeletionTimestamp == nil && stored.Status.LastOperation != nil && !v1beta1helper.IsWorkerless(stored)
}

func consentDiffers(annotations, stored map[string]string) bool {
	return metalv1alpha1.AllowsWipe(annotations) != metalv1alpha1.AllowsWipe(stored)
}

// specStartsReconcile follows the rule by which gardener-apiserver raises the generation, which it does not export.
func specStartsReconcile(shoot, stored *gardencorev1beta1.Shoot) bool {
	if v1beta1helper.ShootConfinesSpecUpdateRollout(shoot.Spec.Maintenance) {
		return v1beta1helper.HibernationIsEnabled(shoot) != v1beta1helper.HibernationIsEnabled(stored)
	}
	return !equality.Semantic.DeepEqual(shoot.Spec, stored.Spec)
}
