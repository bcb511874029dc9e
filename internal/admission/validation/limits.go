package validation

import (
	"bytes"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// checkLimitKeys refuses only the faults that an update writes, so that a stored one cannot block a rotation of the key.
func checkLimitKeys(secret, stored *corev1.Secret) (report Report) {
	var old map[string][]byte
	if stored != nil {
		old = stored.Data
	}
	for _, fault := range shoot.ReadLimits(secret.Data).Faults {
		path := field.NewPath("data").Key(fault.Key)
		if value, wasSet := old[fault.Key]; wasSet && bytes.Equal(value, secret.Data[fault.Key]) {
			report.Warn(path, fault.Message+"; until then, no shoot can be created or add a network with these credentials")
		} else {
			report.Add(field.Invalid(path, field.OmitValueType{}, fault.Message))
		}
	}
	// A secret that is replaced to rotate its key loses its limits easily.
	for _, key := range shoot.LimitKeys() {
		_, wasSet := old[key]
		if _, isSet := secret.Data[key]; wasSet && !isSet {
			report.Warn(field.NewPath("data").Key(key), "is removed, which lifts this limit")
		}
	}
	return report
}

// Binding is how a Shoot names its credentials. A workerless Shoot's has no name.
type Binding struct {
	Path *field.Path
	// Kind is KindCredentialsBinding or KindSecretBinding.
	Kind, Name string
}

// The kinds of binding.
const (
	KindCredentialsBinding = "CredentialsBinding"
	KindSecretBinding      = "SecretBinding"
)

// BindingOf returns a Shoot's binding.
func BindingOf(object *gardencorev1beta1.Shoot) Binding {
	if name := ptr.Deref(object.Spec.SecretBindingName, ""); name != "" { //nolint:staticcheck // Gardens still have them.
		return Binding{Path: field.NewPath("spec", "secretBindingName"), Kind: KindSecretBinding, Name: name}
	}
	return Binding{Path: field.NewPath("spec", "credentialsBindingName"), Kind: KindCredentialsBinding, Name: ptr.Deref(object.Spec.CredentialsBindingName, "")}
}

// HeldUsage returns what an edit of a Shoot may keep whatever the limits are. That is nothing if the Shoot is new, or moves
// to other credentials. referenceOf is called only for a change of the binding, and returns false if it cannot tell.
func HeldUsage(object, stored *gardencorev1beta1.Shoot, referenceOf func(Binding) (Reference, bool)) shoot.Usage {
	if stored == nil {
		return shoot.Usage{}
	}
	binding, old := BindingOf(object), BindingOf(stored)
	// Gardener lets a SecretBinding give way only to a binding of the same Secret, and its maintenance does that by itself.
	if old.Kind == KindCredentialsBinding && old.Name != binding.Name {
		reference, isKnown := referenceOf(binding)
		if oldReference, wasKnown := referenceOf(old); !isKnown || !wasKnown || !reference.IsSame(oldReference) {
			return shoot.Usage{}
		}
	}
	return shoot.UsageOf(stored)
}

// IsSame reports whether both references name one secret.
func (r Reference) IsSame(other Reference) bool {
	return r.Kind == other.Kind && r.Secret == other.Secret
}

// ChangesLimits reports whether an update of a secret sets a limit to another value.
func ChangesLimits(secret, stored *corev1.Secret) bool {
	return stored != nil && slices.ContainsFunc(shoot.LimitKeys(), func(key string) bool {
		return len(secret.Data[key]) > 0 && !bytes.Equal(secret.Data[key], stored.Data[key])
	})
}

// WarnOfShootsBeyond names those of a secret's Shoots that its limits would refuse as new ones.
func (r *Report) WarnOfShootsBeyond(secret *corev1.Secret, shoots []gardencorev1beta1.Shoot) {
	limits := shoot.ReadLimits(secret.Data)
	var names []string
	for _, object := range shoots {
		if len(limits.Faults) == 0 && object.DeletionTimestamp == nil && len(limits.Check(shoot.UsageOf(&object), shoot.Usage{})) > 0 {
			names = append(names, object.Namespace+"/"+object.Name)
		}
	}
	if len(names) > 0 {
		r.Warn(field.NewPath("data"), fmt.Sprintf("%d shoot(s) are beyond these limits, and keep what they have: %s", len(names), excerpt.List(names, ", ")))
	}
}
