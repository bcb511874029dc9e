package validate

import (
	"cmp"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// Inputs are the objects as a garden would store them.
type Inputs struct {
	Shoots []DefaultedShoot
	// Configuration is nil unless the files hold one.
	Configuration *configv1alpha1.ControllerConfiguration
}

// DefaultedShoot is a Shoot with all defaults applied. Old is nil unless the Shoot is an edit.
type DefaultedShoot struct {
	validation.ShootWithProfile
	Old *validation.ShootWithProfile
}

// Load checks like Run, and also returns the objects. A Shoot that is in the old paths too is judged as an edit.
// The inputs are usable only if the result is valid.
func Load(options Options, oldPaths []string) (Inputs, Result) {
	result := newResult()
	if slices.Contains(oldPaths, standardInput) && slices.Contains(options.Paths, standardInput) {
		result.Errors = append(result.Errors, "standard input cannot hold both the old and the new manifests")
		return Inputs{}, result
	}
	old, current := read(oldPaths, options.Stdin, &result), read(options.Paths, options.Stdin, &result)
	old.other, current.other, current.stored = current, old, old
	if len(oldPaths) > 0 {
		old.checkAsStored(options, &result)
	}
	current.checkAll(options, &result)

	inputs, edited := Inputs{}, sets.New[*object]()
	for _, o := range slices.Concat(old.all, current.all) {
		if configuration, ok := o.typed.(*configv1alpha1.ControllerConfiguration); ok {
			inputs.Configuration = configuration
		}
	}
	for _, o := range current.shoots() {
		shoot := DefaultedShoot{ShootWithProfile: *o.shoot}
		if o.predecessor != nil {
			shoot.Old = o.predecessor.shoot
			result.Warnings = append(result.Warnings, assumedVersions(o.predecessor, o)...)
		}
		inputs.Shoots, edited = append(inputs.Shoots, shoot), edited.Insert(o.predecessor)
	}
	for _, o := range old.shoots() {
		if !edited.Has(o) {
			result.Warnings = append(result.Warnings, o.finding("", "is only among the old manifests, and is left out; deleting it would free all its servers"))
		}
	}
	return inputs, result
}

// assumedVersions warns of the versions that an old Shoot left to the garden. They were resolved against today's profile, and
// the shoot may run with older ones.
func assumedVersions(old, current *object) (warnings []Finding) {
	warn := func(path *field.Path, taken string) {
		warnings = append(warnings, old.finding(path.String(), "is taken to be "+taken+"; if the shoot runs with another, more is replaced than the plan says, so give the garden's copy"))
	}
	if !strings.Contains(old.written.Kubernetes.Version, ".") {
		warn(field.NewPath("spec", "kubernetes", "version"), old.shoot.Spec.Kubernetes.Version)
	}
	defaulted, written, edited := imageVersions(&old.shoot.Spec), imageVersions(old.written), imageVersions(current.written)
	for i, pool := range old.shoot.Spec.Provider.Workers {
		// If the edit leaves the version out as well, the pool keeps the one that it runs.
		if taken := defaulted[pool.Name]; taken != written[pool.Name] && edited[pool.Name] != "" {
			warn(field.NewPath("spec", "provider", "workers").Index(i).Child("machine", "image", "version"), taken)
		}
	}
	return warnings
}

func imageVersions(spec *gardencorev1beta1.ShootSpec) map[string]string {
	byPool := map[string]string{}
	for _, pool := range spec.Provider.Workers {
		if pool.Machine.Image != nil {
			byPool[pool.Name] = ptr.Deref(pool.Machine.Image.Version, "")
		}
	}
	return byPool
}

// checkAsStored reports only what could not be read: a garden may hold what today's rules refuse.
func (i *index) checkAsStored(options Options, result *Result) {
	own := newResult()
	i.checkAll(options, &own)
	for _, message := range own.Errors {
		result.Errors = append(result.Errors, "the old manifests: "+message)
	}
	for _, o := range i.all {
		for _, problem := range o.problems() {
			if problem.Lost || slices.Contains(o.Problems, problem) && !o.Foreign {
				result.Findings = append(result.Findings, o.finding(problem.Field, problem.Message))
			}
		}
	}
}

// shoots returns the checked Shoots, without those that a later definition replaces.
func (i *index) shoots() []*object {
	return slices.DeleteFunc(slices.Clone(i.all), func(o *object) bool {
		return o.shoot == nil || (o.Name != "" && i.objects[key{"Shoot", o.Namespace, o.Name}] != o)
	})
}

// predecessorOf finds the Shoot of the same name. Either side may leave its namespace to kubectl. The index may be nil.
func (i *index) predecessorOf(o *object) *object {
	if i == nil {
		return nil
	}
	found := i.find("Shoot", o.Namespace, o.Name)
	if found == nil && o.Namespace == "" {
		namesakes := slices.DeleteFunc(i.shoots(), func(other *object) bool { return other.Name != o.Name })
		if len(namesakes) > 1 {
			o.report.Add(field.Required(field.NewPath("metadata", "namespace"), "several of the old Shoots have this name"))
		}
		found = cmp.Or(namesakes...)
	}
	if found == nil || found.shoot == nil {
		return nil
	}
	return found
}

// inherit keeps what a garden keeps when an edit leaves it out.
func inherit(shoot, stored *gardencorev1beta1.Shoot) {
	shoot.Namespace, shoot.UID, shoot.Status = cmp.Or(shoot.Namespace, stored.Namespace), stored.UID, *stored.Status.DeepCopy()
	// The old Shoot is taken to run, which Gardener demands for a rotation.
	shoot.Status.LastOperation = cmp.Or(shoot.Status.LastOperation, &gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded,
	})
	shoot.Spec.DNS = cmp.Or(shoot.Spec.DNS, stored.Spec.DNS.DeepCopy())
	if networking := shoot.Spec.Networking; networking != nil && stored.Spec.Networking != nil {
		networking.Nodes = cmp.Or(networking.Nodes, stored.Spec.Networking.Nodes)
	}
	images := map[string]*gardencorev1beta1.ShootMachineImage{}
	for _, pool := range stored.Spec.Provider.Workers {
		images[pool.Name] = pool.Machine.Image.DeepCopy()
	}
	for i, pool := range shoot.Spec.Provider.Workers {
		switch image, old := pool.Machine.Image, images[pool.Name]; {
		case image == nil:
			shoot.Spec.Provider.Workers[i].Machine.Image = old
		case old != nil && image.Name == old.Name && ptr.Deref(image.Version, "") == "":
			image.Version = old.Version
		}
	}
}
