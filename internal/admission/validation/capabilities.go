package validation

import (
	"fmt"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkImageVariants warns of a version with several architectures or flavors. Gardener expects the provider to choose
// among them, but each version maps to one image of metal-api.
func (r *Report) checkImageVariants(images []gardencorev1beta1.MachineImage) {
	for i, image := range images {
		for j, version := range image.Versions {
			if len(version.CapabilityFlavors) > 1 || len(version.Architectures) > 1 {
				r.Warn(imageVersionPath(i, j), fmt.Sprintf("%s %s has several architectures or flavors, but all its machines get the same image of metal-api; "+
					"give each variant a name or a version of its own", image.Name, version.Version))
			}
		}
	}
}

// checkInheritedCapabilities checks a NamespacedCloudProfile against its parent's definitions. If the parent has none,
// Gardener converts the capabilities to architectures.
func (r *Report) checkInheritedCapabilities(spec gardencorev1beta1.NamespacedCloudProfileSpec, definitions []gardencorev1beta1.CapabilityDefinition) {
	if len(definitions) == 0 {
		return
	}
	defined := gardencorev1beta1.GetCapabilitiesWithAppliedDefaults(nil, definitions)
	for i, machineType := range spec.MachineTypes {
		r.checkCapabilities(field.NewPath("spec", "machineTypes").Index(i).Child("capabilities"), machineType.Capabilities, defined)
	}
	for i, image := range spec.MachineImages {
		for j, version := range image.Versions {
			for k, flavor := range version.CapabilityFlavors {
				r.checkCapabilities(imageVersionPath(i, j).Child("capabilityFlavors").Index(k), flavor.Capabilities, defined)
			}
		}
	}
}

func (r *Report) checkCapabilities(path *field.Path, used, defined gardencorev1beta1.Capabilities) {
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if r.Choose(path, name, slices.Sorted(maps.Keys(defined)), "the parent's machineCapabilities") {
			for i, value := range used[name] {
				r.Choose(path.Child(name).Index(i), value, defined[name], "the parent's values of "+name)
			}
		}
	}
}

func imageVersionPath(image, version int) *field.Path {
	return field.NewPath("spec", "machineImages").Index(image).Child("versions").Index(version)
}
