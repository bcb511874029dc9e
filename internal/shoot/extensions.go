package shoot

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
)

// ExtensionIndex returns the place of an extension that is turned on in spec.extensions, or -1.
func ExtensionIndex(object *gardencorev1beta1.Shoot, extensionType string) int {
	return slices.IndexFunc(object.Spec.Extensions, func(extension gardencorev1beta1.Extension) bool {
		return extension.Type == extensionType && !ptr.Deref(extension.Disabled, false)
	})
}

// HasExtension reports whether the Shoot turns an extension on.
func HasExtension(object *gardencorev1beta1.Shoot, extensionType string) bool {
	return ExtensionIndex(object, extensionType) >= 0
}
