package shoot

import (
	"context"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ExtensionIndex returns the index of an extension that is turned on in spec.extensions, or -1.
func ExtensionIndex(object *gardencorev1beta1.Shoot, extensionType string) int {
	return slices.IndexFunc(object.Spec.Extensions, func(extension gardencorev1beta1.Extension) bool {
		return extension.Type == extensionType && !ptr.Deref(extension.Disabled, false)
	})
}

// HasExtension reports whether the Shoot turns an extension on.
func HasExtension(object *gardencorev1beta1.Shoot, extensionType string) bool {
	return ExtensionIndex(object, extensionType) >= 0
}

// GetsExtension reports whether the shoot has an extension. It also reads the namespace's labels,
// since the operator may have turned the extension on for all shoots.
func GetsExtension(ctx context.Context, seed client.Reader, cluster *extensionscontroller.Cluster, extensionType string) (bool, error) {
	if HasExtension(cluster.Shoot, extensionType) {
		return true, nil
	}
	namespace := &corev1.Namespace{}
	if err := seed.Get(ctx, client.ObjectKey{Name: cluster.ObjectMeta.Name}, namespace); err != nil {
		return false, fmt.Errorf("reading the shoot's namespace: %w", err)
	}
	return namespace.Labels[v1beta1constants.LabelExtensionPrefix+extensionType] == "true", nil
}
