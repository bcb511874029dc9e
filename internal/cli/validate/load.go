package validate

import (
	"cmp"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// Inputs are the objects as a garden would store them.
type Inputs struct {
	Shoots []DefaultedShoot
	// Configuration is nil unless the files hold one.
	Configuration *configv1alpha1.ControllerConfiguration
	Policy        validation.Policy
}

// DefaultedShoot is a Shoot with all defaults applied. Old is nil for a new Shoot, and has the old profile.
type DefaultedShoot struct {
	validation.ShootWithProfile
	Old *validation.ShootWithProfile
	// Running is true for a garden's own Shoot if there is no old side. It is then neither new nor edited.
	Running bool
}

// Load checks like Run, and also returns the objects. A Shoot or a profile that is in the old paths too is judged as an
// edit. The old Shoots of such a profile are returned even if the new paths lack them.
// The inputs are usable only if the result is valid.
func Load(options Options, oldPaths []string) (Inputs, Result) {
	result := newResult()
	if slices.Contains(oldPaths, standardInput) && slices.Contains(options.Paths, standardInput) {
		result.Errors = append(result.Errors, "standard input cannot hold both the old and the new manifests")
		return Inputs{}, result
	}
	old, current := read(oldPaths, options.Stdin, &result), read(options.Paths, options.Stdin, &result)
	old.other, current.other, current.stored, old.isStored = current, old, old, true
	if current.acceptsExports = len(oldPaths) == 0; len(oldPaths) > 0 {
		old.checkAsStored(options, &result)
	}
	current.checkAll(options, &result)

	inputs, successors := Inputs{Policy: options.Policy}, map[*object]*gardencorev1beta1.Shoot{}
	for _, o := range slices.Concat(old.all, current.all) {
		if configuration, ok := o.typed.(*configv1alpha1.ControllerConfiguration); ok {
			inputs.Configuration = configuration
		}
	}
	for _, o := range current.shoots() {
		shoot := DefaultedShoot{ShootWithProfile: *o.shoot, Running: current.acceptsExports && o.isExport()}
		if o.predecessor != nil {
			shoot.Old = o.predecessor.shoot
			result.Warnings = append(result.Warnings, assumedVersions(o.predecessor, o)...)
		}
		inputs.Shoots, successors[o.predecessor] = append(inputs.Shoots, shoot), shoot.Shoot
	}

	hasShoots, users := len(inputs.Shoots) > 0, map[*object][]user{}
	editsParent := slices.ContainsFunc(current.all, func(o *object) bool { return o.GroupVersionKind.Kind == kindProfile && o.predecessor != nil })
	for _, o := range old.shoots() {
		profiles, fate := current.editedProfiles(o.shoot.Shoot), "is left out"
		unchanged := current.withProfile(o.shoot.Shoot)
		for _, profile := range profiles {
			users[profile] = append(users[profile], user{validation.ShootEdit{Old: *o.shoot, New: unchanged}, successors[o]})
		}
		if successors[o] != nil {
			continue
		}
		for _, warning := range current.checkLimits(o.shoot.Shoot, o.shoot.Shoot).Warnings {
			result.Warnings = append(result.Warnings, o.finding(warning.Field, warning.Message))
		}
		if len(profiles) > 0 || (editsParent && current.lacksNamespacedProfile(o.shoot.Shoot)) {
			unchanged.Shoot, fate = unchanged.DeepCopy(), "is taken to stay as it is"
			inputs.Shoots = append(inputs.Shoots, DefaultedShoot{ShootWithProfile: unchanged, Old: o.shoot})
			result.Warnings = append(result.Warnings, assumedVersions(o, o)...)
		}
		if hasShoots {
			result.Warnings = append(result.Warnings, o.finding("", "is only among the old manifests, and "+fate+"; deleting it would free all its servers"))
		}
	}
	if len(result.Errors) == 0 {
		current.checkProfileEdits(users, &result)
	}
	return inputs, result
}

// withProfile pairs a stored Shoot with this side's version of its profile.
func (i *index) withProfile(stored *gardencorev1beta1.Shoot) validation.ShootWithProfile {
	return validation.ShootWithProfile{Shoot: stored, Profile: i.profiles[i.profileObjectOf(stored)]}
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

// inherit keeps what a garden keeps when an edit leaves it out.
func inherit(shoot, stored *gardencorev1beta1.Shoot) {
	shoot.Namespace, shoot.UID, shoot.Status = cmp.Or(shoot.Namespace, stored.Namespace), stored.UID, *stored.Status.DeepCopy()
	apiserver.TakeAsRunning(shoot)
	shoot.Spec.DNS = cmp.Or(shoot.Spec.DNS, stored.Spec.DNS.DeepCopy())
	if networking := shoot.Spec.Networking; networking != nil && stored.Spec.Networking != nil {
		networking.Nodes = cmp.Or(networking.Nodes, stored.Spec.Networking.Nodes)
	}
	maintenance := cmp.Or(shoot.Spec.Maintenance, &gardencorev1beta1.Maintenance{})
	maintenance.TimeWindow = cmp.Or(maintenance.TimeWindow, stored.Spec.Maintenance.TimeWindow.DeepCopy())
	shoot.Spec.Maintenance = maintenance
}
