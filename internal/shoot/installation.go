package shoot

import (
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func findInstallation(profile *gardencorev1beta1.CloudProfile, partitionID string) (metalv1alpha1.MetalControlPlane, error) {
	var config metalv1alpha1.CloudProfileConfig
	if err := DecodeStored(profile.Spec.ProviderConfig, &config); err != nil {
		return metalv1alpha1.MetalControlPlane{}, errorcode.Configurationf("CloudProfile %s: spec.providerConfig: %w", profile.Name, err)
	}

	holders := ControlPlanesOf(config, partitionID)
	if len(holders) == 0 {
		return metalv1alpha1.MetalControlPlane{}, errorcode.Configurationf(
			"%s.partitionID: no entry of metalControlPlanes in CloudProfile %s holds partition %q", InfrastructureConfigPath, profile.Name, partitionID)
	}
	if other, found := ConflictingControlPlane(config, partitionID); found {
		return metalv1alpha1.MetalControlPlane{}, errorcode.Configurationf(
			"CloudProfile %s: metalControlPlanes %q and %q both hold partition %q, with different endpoints", profile.Name, holders[0], other, partitionID)
	}
	return config.MetalControlPlanes[holders[0]], nil
}

// ConflictingControlPlane finds a second metal control plane that lists a partition, with another endpoint than the first.
// Neither can then be used: the wrong metal-api would report the shoot's resources as gone.
func ConflictingControlPlane(config metalv1alpha1.CloudProfileConfig, partitionID string) (name string, found bool) {
	holders := ControlPlanesOf(config, partitionID)
	for _, holder := range holders {
		if config.MetalControlPlanes[holder].Endpoint != config.MetalControlPlanes[holders[0]].Endpoint {
			return holder, true
		}
	}
	return "", false
}

// ControlPlanesOf returns the sorted names of the metal control planes that list a partition. The first one serves it.
func ControlPlanesOf(config metalv1alpha1.CloudProfileConfig, partitionID string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(config.MetalControlPlanes)), func(name string) bool {
		_, holds := config.MetalControlPlanes[name].Partitions[partitionID]
		return !holds
	})
}
