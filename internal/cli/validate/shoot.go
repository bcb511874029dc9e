package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// maxPools limits a Shoot, because the checks of an edit compare each pool with every old one.
const maxPools = 500

// checkShoot takes a Shoot through the garden's stages: Gardener's defaults, ours, Gardener's rules and ours.
func (i *index) checkShoot(o *object, shoot *gardencorev1beta1.Shoot, options Options) (ours bool) {
	var (
		profile *validation.Profile
		spec    *gardencorev1beta1.CloudProfileSpec
	)
	namespace, predecessor := shoot.Namespace, i.stored.predecessorOf(o)
	if predecessor != nil {
		namespace = cmp.Or(namespace, predecessor.Namespace)
	}
	if reference := gardenerutils.BuildV1beta1CloudProfileReference(shoot); reference != nil {
		var err error
		if profile, err = i.profile(*reference, namespace); err != nil {
			o.report.Warn(field.NewPath("spec", "cloudProfile"), notCheckedAgainstIt(err.Error()))
		} else {
			spec = &profile.Spec
		}
	}
	if !o.isOfOurType(shoot.Spec.Provider.Type) && (spec == nil || spec.Type != metalv1alpha1.ProviderType) {
		return false
	}
	o.checkType(field.NewPath("spec", "provider", "type"), &shoot.Spec.Provider.Type)
	if pools := len(shoot.Spec.Provider.Workers); pools > maxPools {
		o.decodeProblems = append(o.decodeProblems, decoding.Problem{
			Field: "spec.provider.workers", Message: fmt.Sprintf("is too large to check: it has more than %d pools", maxPools), Lost: true,
		})
		return true
	}

	var (
		old    *validation.ShootWithProfile
		stored *gardencorev1beta1.Shoot
	)
	o.written = shoot.Spec.DeepCopy()
	if o.predecessor = predecessor; predecessor != nil {
		// Admission knows only today's profile, so what that has retired blocks no Shoot that has it already.
		stored = predecessor.shoot.Shoot
		old = new(i.withProfile(stored))
		inherit(shoot, stored)
	}
	// Gardener's default is a random window, and a garden will have drawn another.
	window := ptr.Deref(shoot.Spec.Maintenance, gardencorev1beta1.Maintenance{}).TimeWindow
	// The checks below name the fields that have stayed without a default.
	_ = apiserver.Default(shoot, stored, spec)
	shoot.Spec.Maintenance.TimeWindow = window
	o.checkNameLength(shoot)
	o.checkCaseOfTypes(shoot)
	defaulting.StampFirewallUpdate(shoot, stored, time.Now())
	// For an exported Shoot, it is too late to act on the warnings.
	if warnings := options.Defaults.Apply(shoot, stored, profile); shoot.CreationTimestamp.IsZero() {
		o.report.Warnings = append(o.report.Warnings, warnings...)
	}
	o.shoot = &validation.ShootWithProfile{Shoot: shoot, Profile: profile}
	if i.isStored {
		return true
	}
	o.report.Merge(options.Policy.CheckShoot(*o.shoot, old))
	if stored == nil || shoot.DeletionTimestamp == nil {
		o.report.Merge(i.checkLimits(shoot, stored))
	}
	static := apiserver.Check(func() field.ErrorList { return gardenerShootErrors(shoot) })
	isWellFormed := len(o.report.Errors)+len(static) == 0
	// The plugins come first, because their errors list the profile's choices.
	o.addPluginErrors(shoot, stored, profile)
	o.addGardenerErrors(func() field.ErrorList { return static })
	if stored == nil || !isWellFormed || (equality.Semantic.DeepEqual(shoot.Spec, stored.Spec) && maps.Equal(shoot.Annotations, stored.Annotations)) {
		return true
	}
	o.addGardenerErrors(func() field.ErrorList { return i.profileSwitchErrors(shoot, stored) })
	// Gardener's rules for edits rely on the version that every Shoot in a garden has.
	if _, err := semver.NewVersion(stored.Spec.Kubernetes.Version); err == nil {
		o.addGardenerErrors(func() field.ErrorList { return gardenerUpdateErrors(shoot, stored) })
	}
	return true
}

// checkCaseOfTypes names a type in the wrong case. No rule would recognize it, and a garden has no extension for it.
func (o *object) checkCaseOfTypes(shoot *gardencorev1beta1.Shoot) {
	check := func(path *field.Path, given string, known ...string) {
		if meant := strings.ToLower(given); meant != given && slices.Contains(known, meant) {
			o.report.Add(field.NotSupported(path, given, []string{meant}))
		}
	}
	if networking := shoot.Spec.Networking; networking != nil {
		check(field.NewPath("spec", "networking", "type"), ptr.Deref(networking.Type, ""), "calico", "cilium")
	}
	for i, extension := range shoot.Spec.Extensions {
		check(field.NewPath("spec", "extensions").Index(i).Child("type"), extension.Type, metalv1alpha1.AuditExtensionType, metalv1alpha1.EnvironmentsExtensionType)
	}
}
