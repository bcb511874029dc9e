package validate

import (
	"cmp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// checkLimits needs the Shoot's binding and its secret among the inputs. It warns of what an edit keeps beyond the limits.
func (i *index) checkLimits(object, stored *gardencorev1beta1.Shoot) (report validation.Report) {
	referenceOf := func(binding validation.Binding) (validation.Reference, bool) {
		return i.referenceOf(object.Namespace, binding)
	}
	reference, isKnown := referenceOf(validation.BindingOf(object))
	if !isKnown {
		return report
	}
	secret := i.findCredentials(reference.Kind, reference.Secret.Namespace, reference.Secret.Name)
	if secret == nil {
		return report
	}
	limits, wanted := shoot.ReadLimits(secret.typed.(*corev1.Secret).Data), shoot.UsageOf(object)
	if report.Add(limits.Check(wanted, validation.HeldUsage(object, stored, referenceOf))...); len(report.Errors) == 0 && stored != nil {
		for _, err := range limits.Check(wanted, shoot.Usage{}) {
			report.Warnings = append(report.Warnings, validation.Warning{Field: err.Field, Message: "is kept, although " + err.Detail})
		}
	}
	return report
}

func (i *index) referenceOf(namespace string, binding validation.Binding) (reference validation.Reference, isKnown bool) {
	found := i.findCredentials(binding.Kind, namespace, binding.Name)
	if found == nil {
		return reference, false
	}
	switch typed := found.typed.(type) {
	case *gardencorev1beta1.SecretBinding: //nolint:staticcheck // Users' files still have them.
		reference = validation.SecretBindingReference(typed)
	case *securityv1alpha1.CredentialsBinding:
		reference, _ = validation.CredentialsBindingReference(typed) // The binding's own check reports a wrong kind.
	}
	reference.Secret.Namespace = cmp.Or(reference.Secret.Namespace, namespace)
	return reference, reference.Kind == validation.KindSecret || reference.Kind == validation.KindInternalSecret
}

// findCredentials finds a binding or a secret on either side. If the namespace is left to kubectl, the name must be unique.
func (i *index) findCredentials(kind, namespace, name string) *object {
	for _, side := range []*index{i, cmp.Or(i.other, &index{})} {
		if o := side.find(kind, namespace, name); o != nil {
			return o
		}
		if namesakes := side.namesakes[key{kind, "", name}]; namespace == "" && len(namesakes) == 1 {
			return namesakes[0]
		}
	}
	return nil
}
