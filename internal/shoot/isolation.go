package shoot

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// IsForbidden reports whether the firewall confines the shoot to the partition's allowed networks.
func (s *Shoot) IsForbidden() bool {
	return AccessType(s.ControlPlane) == metalv1alpha1.NetworkAccessForbidden
}

// Isolation returns the partition's network isolation for an isolated shoot, and nil for a baseline shoot.
func (s *Shoot) Isolation() *metalv1alpha1.NetworkIsolation {
	if !isIsolated(s.ControlPlane) {
		return nil
	}
	return s.Installation.Partitions[s.Owner.PartitionID].NetworkIsolation
}

// CheckIsolation fails if the shoot asks for an isolation that its partition cannot give. It would otherwise come up open.
func (s *Shoot) CheckIsolation() error {
	return errorcode.Configuration(s.ValidateIsolation())
}

// ValidateIsolation returns what CheckIsolation finds as field errors.
func (s *Shoot) ValidateIsolation() field.ErrorList {
	var detail string
	switch isolation := s.Isolation(); {
	case isIsolated(s.ControlPlane) && isolation == nil:
		detail = `must be "baseline": the CloudProfile has no networkIsolation`
	case s.IsForbidden() && len(isolation.AllowedNetworks.Egress) == 0:
		detail = "the CloudProfile has no networkIsolation.allowedNetworks.egress"
	default:
		return nil
	}
	detail += fmt.Sprintf(" for partition %q", s.Owner.PartitionID)
	return field.ErrorList{field.Invalid(field.NewPath(ControlPlaneConfigPath, "networkAccessType"), string(AccessType(s.ControlPlane)), detail)}
}

// AsksForIsolation reports whether the Shoot is other than a baseline shoot.
func AsksForIsolation(object *gardencorev1beta1.Shoot) (bool, error) {
	config, err := decodeControlPlaneConfig(object.Spec.Provider.ControlPlaneConfig)
	return isIsolated(config), err
}

// AccessType returns the networkAccessType, which is baseline unless the configuration says otherwise.
func AccessType(config metalv1alpha1.ControlPlaneConfig) metalv1alpha1.NetworkAccessType {
	return cmp.Or(ptr.Deref(config.NetworkAccessType, ""), metalv1alpha1.NetworkAccessBaseline)
}

// AccessTypes returns the values of networkAccessType, from the weakest isolation to the strongest.
func AccessTypes() []metalv1alpha1.NetworkAccessType {
	return []metalv1alpha1.NetworkAccessType{metalv1alpha1.NetworkAccessBaseline, metalv1alpha1.NetworkAccessRestricted, metalv1alpha1.NetworkAccessForbidden}
}

// EffectiveAccess returns the type by which the controllers treat a stored one. They take a typo for restricted.
func EffectiveAccess(access metalv1alpha1.NetworkAccessType) metalv1alpha1.NetworkAccessType {
	if slices.Contains(AccessTypes(), access) {
		return access
	}
	return metalv1alpha1.NetworkAccessRestricted
}

// isIsolated also holds for an unknown access type: stored shoots have typos here, and must not be opened by them.
func isIsolated(config metalv1alpha1.ControlPlaneConfig) bool {
	return AccessType(config) != metalv1alpha1.NetworkAccessBaseline
}

// IPSetOf returns all that one of the lists of allowed networks covers. Like the firewall, it joins adjacent networks.
func IPSetOf(networks []string) *netipx.IPSet {
	var builder netipx.IPSetBuilder
	for _, text := range networks {
		if network, err := netip.ParsePrefix(text); err == nil {
			builder.AddPrefix(network)
		}
	}
	addresses, _ := builder.IPSet() // Only an invalid network is an error.
	return addresses
}
