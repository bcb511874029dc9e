package rules

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func extensionPath(index int) *field.Path {
	return field.NewPath("spec", "extensions").Index(index)
}

// extensionConfigPath names the Extension's own field if the operator has turned it on for all shoots.
func extensionConfigPath(object *gardencorev1beta1.Shoot, extensionType string) *field.Path {
	if i := shoot.ExtensionIndex(object, extensionType); i >= 0 {
		return extensionPath(i).Child("providerConfig")
	}
	return field.NewPath("providerConfig")
}

func (s *shootFacts) checkExtensions(r *Report) {
	if i := shoot.ExtensionIndex(s.Shoot.Shoot, metalv1alpha1.AuditExtensionType); i >= 0 {
		s.checkAudit(r, i)
	}
	if i := shoot.ExtensionIndex(s.Shoot.Shoot, metalv1alpha1.EnvironmentsExtensionType); i >= 0 {
		s.checkEnvironments(r, i)
	}
}
