package validation

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func extensionPath(index int) *field.Path {
	return field.NewPath("spec", "extensions").Index(index)
}

// extensionConfigPath returns the path in the Shoot. An extension that the operator has enabled for all shoots is not
// listed there, and gets the path in the Extension resource.
func extensionConfigPath(object *gardencorev1beta1.Shoot, extensionType string) *field.Path {
	if i := shoot.ExtensionIndex(object, extensionType); i >= 0 {
		return extensionPath(i).Child("providerConfig")
	}
	return field.NewPath("providerConfig")
}

func (s *decodedShoot) checkExtensions(r *Report) {
	if i := shoot.ExtensionIndex(s.Shoot, metalv1alpha1.AuditExtensionType); i >= 0 {
		s.checkAudit(r, i)
	}
	if i := shoot.ExtensionIndex(s.Shoot, metalv1alpha1.EnvironmentsExtensionType); i >= 0 {
		s.checkEnvironments(r, i)
	}
	s.checkSuccessors(r)
}

// checkSuccessors warns of an extension beside the storage that it replaces. That is no error, because csi-driver-lvm's
// migration guide adds the extension before it sets the gate.
func (s *decodedShoot) checkSuccessors(r *Report) {
	path, gates := controlPlanePath().Child("featureGates"), s.controlPlane.FeatureGates
	if shoot.HasExtension(s.Shoot, csilvm.Successor) && !ptr.Deref(gates.DisableCsiLvm, false) {
		r.Warn(path.Child("disableCsiLvm"), "set it to true: the extension csi-driver-lvm does not start beside csi-lvm, and until then every reconcile of the shoot fails")
	}
	if shoot.HasExtension(s.Shoot, duros.Successor) && !ptr.Deref(gates.DisableDuros, false) {
		r.Warn(path.Child("disableDuros"), "set it to true: otherwise the extension duros and this provider may both deploy duros-controller")
	}
}
