package defaulting

import (
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// StampFirewallUpdate replaces "now" in a request for the newest firewall image by the time. Under automatic updates it
// also turns the operation maintain into such a request, because Gardener removes that operation before a seed sees it.
// stored is nil for a new Shoot.
func StampFirewallUpdate(shoot, stored *gardencorev1beta1.Shoot, now time.Time) {
	maintains := stored != nil && impact.AsksForMaintenance(stored, shoot) && validation.InfrastructureOf(shoot).Firewall.AutoUpdateMachineImage
	if !maintains && shoot.Annotations[metalv1alpha1.AnnotationUpdateFirewallImage] != metalv1alpha1.UpdateFirewallImageNow {
		return
	}
	times := []time.Time{now}
	if stored != nil {
		// A request counts only if it is later than the last one. That may be from the same second, or from a faster clock.
		times = append(times, metalv1alpha1.FirewallUpdateTime(stored.Annotations).Add(time.Second))
	}
	metav1.SetMetaDataAnnotation(&shoot.ObjectMeta, metalv1alpha1.AnnotationUpdateFirewallImage, slices.MaxFunc(times, time.Time.Compare).UTC().Format(time.RFC3339))
}
