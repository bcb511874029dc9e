package validation

import (
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Profile is what a CloudProfile or a NamespacedCloudProfile offers to shoots.
type Profile struct {
	Spec   gardencorev1beta1.CloudProfileSpec
	config metalv1alpha1.CloudProfileConfig
}

// NewProfile decodes a profile once for any number of shoots.
func NewProfile(spec gardencorev1beta1.CloudProfileSpec) *Profile {
	profile := &Profile{Spec: spec}
	readLeniently(spec.ProviderConfig, &profile.config)
	return profile
}

// Offer is what a profile has for the shoots in one partition.
type Offer struct {
	metalv1alpha1.MetalControlPlane
	metalv1alpha1.Partition
}

// OfferIn returns nil if the profile is nil or lacks the partition.
func (p *Profile) OfferIn(partitionID string) *Offer {
	if p == nil {
		return nil
	}
	holders := shoot.ControlPlanesOf(p.config, partitionID)
	if len(holders) == 0 {
		return nil
	}
	controlPlane := p.config.MetalControlPlanes[holders[0]]
	return &Offer{MetalControlPlane: controlPlane, Partition: controlPlane.Partitions[partitionID]}
}

// partitionsIn returns the partitions that are zones of a region. For an unknown region, which Gardener reports,
// it returns all partitions.
func (p *Profile) partitionsIn(regionName string) []string {
	ids := slices.Sorted(maps.Keys(partitionsOf(p.config)))
	for _, region := range p.Spec.Regions {
		if region.Name == regionName {
			zones := zonesOf(region)
			return slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(zones, id) })
		}
	}
	return ids
}

// partitionsOf maps each partition to the name of the control plane that serves it.
func partitionsOf(config metalv1alpha1.CloudProfileConfig) map[string]string {
	holders := map[string]string{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(config.MetalControlPlanes))) {
		for id := range config.MetalControlPlanes[name].Partitions {
			holders[id] = name
		}
	}
	return holders
}

func zonesOf(regions ...gardencorev1beta1.Region) []string {
	var zones []string
	for _, region := range regions {
		for _, zone := range region.Zones {
			zones = append(zones, zone.Name)
		}
	}
	return zones
}
