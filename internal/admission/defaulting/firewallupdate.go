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

// StampFirewallUpdate gives a request for the newest firewall image its time. Under automatic updates, the operation
// maintain is such a request too: Gardener removes it before a seed can see it. stored is nil for a new Shoot.
func StampFirewallUpdate(shoot, stored *gardencorev1beta1.Shoot, now time.Time) {
	maintains := stored != nil && impact.AsksForMaintenance(stored, shoot) && validation.InfrastructureOf(shoot).Firewall.AutoUpdateMachineImage
	if !maintains && shoot.Annotations[metalv1alpha1.AnnotationUpdateFirewallImage] != metalv1alpha1.UpdateFirewallImageNow {
		return
	}
	times := []time.Time{now}
	if stored != nil {
		// The request has to be later than the last, also within one second or by another replica's clock.
		times = append(times, metalv1alpha1.FirewallUpdateTime(stored.Annotations).Add(time.Second))
	}
	metav1.SetMetaDataAnnotation(&shoot.ObjectMeta, metalv1alpha1.AnnotationUpdateFirewallImage, slices.MaxFunc(times, time.Time.Compare).UTC().Format(time.RFC3339))
}
