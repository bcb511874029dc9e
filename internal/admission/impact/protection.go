package impact

import (
	"cmp"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Protection says whether a pool's nodes with local volumes wait for consent before they are wiped.
type Protection string

// The states of the protection.
const (
	// Waits means that neither the Shoot nor the pool has consented.
	Waits Protection = "waits"
	// Waived means that the Shoot or the pool has consented.
	Waived Protection = "waived"
	// Off means that the operator has turned the protection off.
	Off Protection = "off"
)

// consentEdit is what an edit and the operator say about local volumes.
type consentEdit struct {
	before, after *gardencorev1beta1.Shoot
	// config is nil if the operator's configuration is not known.
	config *configv1alpha1.ControllerConfiguration
}

// explain adds to the pools' changes whether their nodes wait for consent, and whether the edit releases waiting nodes.
func (e consentEdit) explain(pools []Change) {
	for i := range pools {
		change := &pools[i]
		if change.Wipes() {
			e.explainProtection(change)
		}
		if causes := e.newConsents(change.Pool); len(causes) > 0 && !e.isOff() {
			change.Releases, change.Causes = true, uniqueCauses(change.Causes, causes)
			if change.Effect == None {
				change.Effect = Live
			}
		}
	}
	if e.hibernates() && slices.ContainsFunc(pools, func(change Change) bool { return change.Protection == Waits }) {
		for i := range pools {
			if pools[i].Protection == Waived {
				pools[i].note("a hibernation still waits for the protected nodes of other pools")
			}
		}
	}
}

func (e consentEdit) explainProtection(change *Change) {
	const waits = "nodes with local volumes are protected and will wait for consent"
	// A removed pool keeps the consent that it had.
	pool := cmp.Or(validation.PoolNamed(e.after, change.Pool), validation.PoolNamed(e.before, change.Pool))
	var note string
	switch {
	case e.isOff():
		change.Protection, note = Off, "nothing waits: the operator has turned the protection of local volumes off"
	case metalv1alpha1.AllowsWipe(e.after.Annotations):
		change.Protection, note = Waived, "nothing waits: the Shoot has consented to the loss of local volumes"
	case metalv1alpha1.AllowsWipe(pool.Annotations):
		change.Protection, note = Waived, "nothing waits: the pool has consented to the loss of local volumes"
	case e.config == nil:
		change.Protection, note = Waits, waits+", unless the operator has turned that off"
	default:
		change.Protection, note = Waits, waits
	}
	change.note(note)
}

// newConsents returns the annotations with which the edit consents for a pool that exists already. The pool's size does
// not matter, because a shoot that is meant to hibernate may still have held nodes.
func (e consentEdit) newConsents(name string) (causes []Cause) {
	old := validation.PoolNamed(e.before, name)
	if old == nil || metalv1alpha1.AllowsWipe(e.before.Annotations) {
		return nil
	}
	compare := func(owner *field.Path, before, after map[string]string) {
		if key := metalv1alpha1.AnnotationAllowWipe; !metalv1alpha1.AllowsWipe(before) && metalv1alpha1.AllowsWipe(after) {
			causes = append(causes, Cause{Field: owner.Child("annotations").Key(key).String(), From: before[key], To: after[key]})
		}
	}
	compare(field.NewPath("metadata"), e.before.Annotations, e.after.Annotations)
	for i, current := range e.after.Spec.Provider.Workers {
		if current.Name == name {
			compare(field.NewPath("spec", "provider", "workers").Index(i), old.Annotations, current.Annotations)
		}
	}
	return causes
}

func (e consentEdit) isOff() bool {
	return e.config != nil && !e.config.WipeProtection.IsEnabled()
}

func (e consentEdit) hibernates() bool {
	return v1beta1helper.HibernationIsEnabled(e.after) || schedulesHibernation(e.before, e.after)
}
