package machines

import (
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// ResolveImage finds a pool's image in the operator's mapping, then among the images that the Worker already uses,
// and otherwise takes metal-api's usual ID, "<name>-<version>".
func ResolveImage(image extensionsv1alpha1.MachineImage, configured, inUse []metalv1alpha1.MachineImage) metalv1alpha1.MachineImage {
	for _, mapping := range slices.Concat(configured, inUse) {
		if mapping.Name == image.Name && mapping.Version == image.Version && mapping.Image != "" {
			return mapping
		}
	}
	return metalv1alpha1.MachineImage{Name: image.Name, Version: image.Version, Image: image.Name + "-" + image.Version}
}
