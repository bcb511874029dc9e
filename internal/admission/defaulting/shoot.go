package defaulting

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
)

// Apply completes a Shoot that has been through Gardener's own defaulting. stored is nil for a new one; in an update,
// a missing value is the stored one, since today's default might replace a machine. The profile may be nil.
//
// It refuses nothing, so that validation can name every problem in one reply.
func (s *Settings) Apply(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) []validation.Warning {
	if IsSettled(shoot, stored) {
		return nil
	}
	var report validation.Report
	completeFirewall(shoot, stored, profile)
	resolveInPlaceVersions(shoot, stored, profile)
	s.completeNetworking(shoot, stored)
	s.adviseOnKubeProxy(shoot, stored, &report)
	if stored == nil {
		s.defaultPodsPerNode(shoot, &report)
	} else {
		s.keepPodsPerNode(shoot, stored, &report)
	}
	return report.Warnings
}

// IsSettled reports whether Apply has nothing to do, whatever the profile says.
func IsSettled(shoot, stored *gardencorev1beta1.Shoot) bool {
	return v1beta1helper.IsWorkerless(shoot) || (stored != nil && equality.Semantic.DeepEqual(shoot.Spec, stored.Spec))
}

func completeFirewall(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) {
	provider := &shoot.Spec.Provider
	config := documentOf(provider.InfrastructureConfig)
	if len(config) == 0 || len(config) > validation.MaxShootConfigSize {
		return
	}
	if stored != nil {
		for _, name := range []string{"image", "size"} {
			config = config.fill(documentOf(stored.Spec.Provider.InfrastructureConfig).get("firewall", name), "firewall", name)
		}
	}
	if offer := profile.OfferIn(validation.PartitionOf(shoot)); offer != nil && shoot.DeletionTimestamp == nil {
		if image := firewall.DefaultImage(offer.FirewallImages); image != "" {
			config = config.fill(encode(image), "firewall", "image")
		}
		if size := cmp.Or(offer.FirewallTypes...); size != "" {
			config = config.fill(encode(size), "firewall", "size")
		}
	}
	provider.InfrastructureConfig = config.replacing(provider.InfrastructureConfig)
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
	case !known || len(documentOf(networking.ProviderConfig)) > validation.MaxShootConfigSize:
	case stored == nil:
		networking.ProviderConfig = network.complete(networking.ProviderConfig, func(field networkField) json.RawMessage { return field.value })
	case len(documentOf(networking.ProviderConfig)) == 0:
		networking.ProviderConfig = old.ProviderConfig.DeepCopy()
	default:
		// A running network gets nothing that it does not have already.
		networking.ProviderConfig = network.complete(networking.ProviderConfig, func(field networkField) json.RawMessage {
			return documentOf(old.ProviderConfig).get(strings.Split(field.path, ".")...)
		})
	}
}

// adviseOnKubeProxy cannot default: Gardener has turned kube-proxy on by now, and that looks like the user's choice.
func (s *Settings) adviseOnKubeProxy(shoot, stored *gardencorev1beta1.Shoot, report *validation.Report) {
	isOn := func(shoot *gardencorev1beta1.Shoot) bool {
		return shoot != nil && v1beta1helper.KubeProxyEnabled(shoot.Spec.Kubernetes.KubeProxy)
	}
	networkType := *shoot.Spec.Networking.Type
	if network, known := s.networks[networkType]; known && !network.kubeProxy && isOn(shoot) && !isOn(stored) {
		report.Warn(field.NewPath("spec", "kubernetes", "kubeProxy", "enabled"),
			"is true, which is Gardener's default; "+networkType+" is meant to replace kube-proxy here, so set it to false")
	}
}

func hasIPv6(shoot *gardencorev1beta1.Shoot) bool {
	return slices.Contains(shoot.Spec.Networking.IPFamilies, gardencorev1beta1.IPFamilyIPv6)
}
