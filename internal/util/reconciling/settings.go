// Package reconciling holds the settings that the controllers of all extension resources have in common.
package reconciling

import (
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

// Settings come from Gardener's standard flags.
type Settings struct {
	Controller                controller.Options
	IgnoreOperationAnnotation bool
	ExtensionClasses          []extensionsv1alpha1.ExtensionClass
}
