package defaulting

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Apply completes a Shoot that has been through Gardener's own defaulting. stored is nil for a new Shoot, and the profile
// may be nil. On an update, a missing field gets its stored value, because today's default might replace a machine.
//
// Apply refuses nothing, so that validation can name every problem in one reply.
func (s *Settings) Apply(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) []validation.Warning {
	if !NeedsDefaults(shoot, stored) {
		return nil
	}
	var report validation.Report
	completeFirewall(shoot, stored, profile)
	resolveInPlaceVersions(shoot, stored, profile)
	s.completeNetworking(shoot, stored)
	s.warnOfKubeProxy(shoot, stored, &report)
	if stored == nil {
		s.defaultPodsPerNode(shoot, &report)
	} else {
		s.keepPodsPerNode(shoot, stored, &report)
	}
	return report.Warnings
}

// NeedsDefaults is false for a workerless Shoot and for an update that leaves the spec as it is.
func NeedsDefaults(shoot, stored *gardencorev1beta1.Shoot) bool {
	return !v1beta1helper.IsWorkerless(shoot) && (stored == nil || !equality.Semantic.DeepEqual(shoot.Spec, stored.Spec))
}

func completeFirewall(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) {
	const imagePath, sizePath = "firewall.image", "firewall.size"
	config := shoot.Spec.Provider.InfrastructureConfig
	if length := len(rawOf(config)); length == 0 || length > validation.MaxShootConfigSize {
		return
	}
	if stored != nil {
		for _, path := range []string{imagePath, sizePath} {
			value, _ := valueAt(stored.Spec.Provider.InfrastructureConfig, path)
			config = withDefault(config, path, value)
		}
	}
	if offer := profile.OfferIn(validation.InfrastructureOf(shoot).PartitionID); offer != nil && shoot.DeletionTimestamp == nil {
		if image := firewall.DefaultImage(offer.FirewallImages); image != "" {
			config = withDefault(config, imagePath, encode(image))
		}
		if size := cmp.Or(offer.FirewallTypes...); size != "" {
			config = withDefault(config, sizePath, encode(size))
		}
	}
	shoot.Spec.Provider.InfrastructureConfig = config
}

func (s *Settings) completeNetworking(shoot, stored *gardencorev1beta1.Shoot) {
	networking := cmp.Or(shoot.Spec.Networking, &gardencorev1beta1.Networking{})
	shoot.Spec.Networking = networking
	old := &gardencorev1beta1.Networking{}
	if stored != nil {
		old = cmp.Or(stored.Spec.Networking, old)
	}

	networking.Type = new(cmp.Or(ptr.Deref(networking.Type, ""), ptr.Deref(old.Type, ""), s.networkType))
	networking.Pods, networking.Services = cmp.Or(networking.Pods, old.Pods), cmp.Or(networking.Services, old.Services)
	// Gardener would refuse IPv4 ranges in an IPv6 shoot before validation can give the real reason.
	if len(networking.IPFamilies) == 0 || networking.IPFamilies[0] == gardencorev1beta1.IPFamilyIPv4 {
		networking.Pods, networking.Services = cmp.Or(networking.Pods, new(s.podsCIDR)), cmp.Or(networking.Services, new(s.servicesCIDR))
	}

	network, known := s.networks[*networking.Type]
	switch {
	case !known || len(rawOf(networking.ProviderConfig)) > validation.MaxShootConfigSize:
	case stored == nil:
		networking.ProviderConfig = network.complete(networking.ProviderConfig, func(field networkField) json.RawMessage { return field.value })
	case len(rawOf(networking.ProviderConfig)) == 0:
		networking.ProviderConfig = old.ProviderConfig.DeepCopy()
	default:
		// A running network gets only its stored values back, and no new default.
		networking.ProviderConfig = network.complete(networking.ProviderConfig, func(field networkField) json.RawMessage {
			value, _ := valueAt(old.ProviderConfig, field.path)
			return value
		})
	}
}

// warnOfKubeProxy warns instead of defaulting. Gardener has enabled kube-proxy before it calls the webhook, and the
// webhook cannot tell that from the user's own choice.
func (s *Settings) warnOfKubeProxy(shoot, stored *gardencorev1beta1.Shoot, report *validation.Report) {
	isOn := func(shoot *gardencorev1beta1.Shoot) bool {
		return shoot != nil && v1beta1helper.KubeProxyEnabled(shoot.Spec.Kubernetes.KubeProxy)
	}
	networkType := *shoot.Spec.Networking.Type
	if network, known := s.networks[networkType]; known && !network.kubeProxy && isOn(shoot) && !isOn(stored) {
		report.Warn(field.NewPath("spec", "kubernetes", "kubeProxy", "enabled"),
			"is true, which is Gardener's default; "+networkType+" is meant to replace kube-proxy here, so set it to false")
	}
}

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
