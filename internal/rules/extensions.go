package rules

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// ExtensionIndex returns the place of an extension that is turned on in spec.extensions, or -1.
func ExtensionIndex(object *gardencorev1beta1.Shoot, extensionType string) int {
	return slices.IndexFunc(object.Spec.Extensions, func(extension gardencorev1beta1.Extension) bool {
		return extension.Type == extensionType && !ptr.Deref(extension.Disabled, false)
	})
}

func extensionPath(index int) *field.Path {
	return field.NewPath("spec", "extensions").Index(index)
}

// extensionConfigPath names the Extension's own field if the operator has turned it on for all shoots.
func extensionConfigPath(object *gardencorev1beta1.Shoot, extensionType string) *field.Path {
	if i := ExtensionIndex(object, extensionType); i >= 0 {
		return extensionPath(i).Child("providerConfig")
	}
	return field.NewPath("providerConfig")
}

func (s *shootFacts) checkExtensions(r *Report) {
	if i := ExtensionIndex(s.Shoot.Shoot, metalv1alpha1.AuditExtensionType); i >= 0 {
		s.checkAudit(r, i)
	}
	if i := ExtensionIndex(s.Shoot.Shoot, metalv1alpha1.EnvironmentsExtensionType); i >= 0 {
		s.checkEnvironments(r, i)
	}
}

// checkCount reports whether the list is short enough to be looked at.
func (r *Report) checkCount(path *field.Path, count, limit int) bool {
	if count > limit {
		r.Add(field.TooMany(path, count, limit))
	}
	return count <= limit
}

// checkName takes one of Kubernetes' checks for names, and reports whether the name has passed.
func (r *Report) checkName(path *field.Path, name string, check func(string) []string) bool {
	switch reasons := check(name); {
	case name == "":
		r.Add(field.Required(path, ""))
	case len(reasons) > 0:
		r.Add(field.Invalid(path, name, reasons[0]))
	default:
		return true
	}
	return false
}

// unique finds the values that a list has twice.
type unique map[string]bool

func (u unique) check(r *Report, path *field.Path, value string) {
	if u[value] {
		r.Add(field.Duplicate(path, value))
	}
	u[value] = true
}
