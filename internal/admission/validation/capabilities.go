package validation

import (
	"fmt"
	"maps"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// CheckMachine checks that the type, architecture and image of a defaulted pool suit each other. In a garden,
// gardener-apiserver does that before it asks admission.
func CheckMachine(path *field.Path, machine gardencorev1beta1.Machine, profile *gardencorev1beta1.CloudProfileSpec) (report Report) {
	machineType := v1beta1helper.FindMachineTypeByName(profile.MachineTypes, machine.Type)
	if machineType == nil || machine.Image == nil {
		return report
	}
	architecture, definitions := ptr.Deref(machine.Architecture, ""), profile.MachineCapabilities
	if actual := machineType.GetArchitecture(definitions); actual != architecture {
		report.Add(field.Invalid(path.Child("type"), machine.Type, fmt.Sprintf("has the architecture %q, and the pool asks for %q", actual, architecture)))
		return report
	}

	path, name := path.Child("image"), machine.Image.Name
	switch version, found := v1beta1helper.FindMachineImageVersion(profile.MachineImages, name, ptr.Deref(machine.Image.Version, "")); {
	case !found:
	case !v1beta1helper.ArchitectureSupportedByImageVersion(version, architecture, definitions):
		report.Add(field.Invalid(path, name, fmt.Sprintf("version %s does not run on %s, the architecture of %q", version.Version, architecture, machine.Type)))
	case !v1beta1helper.AreCapabilitiesSupportedByImageFlavors(machineType.Capabilities, version.CapabilityFlavors, definitions):
		report.Add(field.Invalid(path.Child("version"), version.Version, fmt.Sprintf("none of its capabilityFlavors suits the capabilities of %q", machine.Type)))
	}
	return report
}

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
