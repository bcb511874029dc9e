package validate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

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
	if reference := gardenerutils.BuildV1beta1CloudProfileReference(shoot); reference != nil {
		var err error
		if profile, err = i.profile(*reference, shoot.Namespace); err != nil {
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
	if o.predecessor = i.stored.predecessorOf(o); o.predecessor != nil {
		old, stored = o.predecessor.shoot, o.predecessor.shoot.Shoot
		inherit(shoot, stored)
	}
	defaulting.LikeGardener(shoot, spec)
	o.checkNameLength(shoot)
	o.checkCaseOfTypes(shoot)
	defaulting.StampFirewallUpdate(shoot, stored, time.Now())
	// For an exported Shoot, it is too late to act on the warnings.
	if warnings := options.Defaults.Apply(shoot, stored, profile); shoot.CreationTimestamp.IsZero() {
		o.report.Warnings = append(o.report.Warnings, warnings...)
	}
	o.shoot = &validation.ShootWithProfile{Shoot: shoot, Profile: profile}
	o.report.Merge(options.Policy.CheckShoot(*o.shoot, old))
	if spec != nil {
		o.report.Merge(checkAgainstProfile(shoot, spec).Ratchet(checkAgainstProfile(stored, spec)))
	}
	o.addGardenerErrors(func() field.ErrorList { return gardenerShootErrors(shoot) })
	if stored == nil || len(o.report.Errors) > 0 {
		return true
	}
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

// checkAgainstProfile covers the commonest of the mistakes that gardener-apiserver finds with the profile's help.
func checkAgainstProfile(shoot *gardencorev1beta1.Shoot, profile *gardencorev1beta1.CloudProfileSpec) (report validation.Report) {
	if shoot == nil {
		return report
	}
	path := field.NewPath("spec")
	if profile.Type != metalv1alpha1.ProviderType {
		report.Add(field.Invalid(path.Child("cloudProfile"), profile.Type, "the profile is not of type metal"))
	}
	var regions, machineTypes []string
	for _, region := range profile.Regions {
		regions = append(regions, region.Name)
	}
	for _, machineType := range profile.MachineTypes {
		machineTypes = append(machineTypes, machineType.Name)
	}
	report.Choose(path.Child("region"), shoot.Spec.Region, regions, "the profile's regions")
	checkKubernetesVersion(&report, path.Child("kubernetes", "version"), shoot.Spec.Kubernetes.Version, profile)

	for i, pool := range shoot.Spec.Provider.Workers {
		path := path.Child("provider", "workers").Index(i)
		if report.Choose(path.Child("machine", "type"), pool.Machine.Type, machineTypes, "the profile's machineTypes") &&
			!ptr.Deref(v1beta1helper.FindMachineTypeByName(profile.MachineTypes, pool.Machine.Type).Usable, true) {
			report.Warn(path.Child("machine", "type"), "is not usable; "+onlyIfInUse)
		}
		if pool.Kubernetes != nil && pool.Kubernetes.Version != nil {
			checkKubernetesVersion(&report, path.Child("kubernetes", "version"), *pool.Kubernetes.Version, profile)
		}
		report.Merge(validation.CheckMachine(path.Child("machine"), pool.Machine, profile))
		image := ptr.Deref(pool.Machine.Image, gardencorev1beta1.ShootMachineImage{})
		if version, found := v1beta1helper.FindMachineImageVersion(profile.MachineImages, image.Name, ptr.Deref(image.Version, "")); found {
			warnIfInactive(&report, path.Child("machine", "image", "version"), version.ExpirableVersion)
			if v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) && !validation.SupportsInPlace(version) {
				report.Add(field.Invalid(path.Child("machine", "image", "version"), version.Version, "the profile does not mark it with inPlaceUpdates.supported, which the pool's updateStrategy needs"))
			}
		}
	}
	return report
}

// onlyIfInUse explains a warning: a file does not tell whether its shoot is running already.
const onlyIfInUse = "Gardener accepts it only where it is in use already"

func checkKubernetesVersion(report *validation.Report, path *field.Path, wanted string, profile *gardencorev1beta1.CloudProfileSpec) {
	var versions []string
	for _, version := range profile.Kubernetes.Versions {
		versions = append(versions, version.Version)
	}
	if report.Choose(path, wanted, versions, "the profile's Kubernetes versions") {
		warnIfInactive(report, path, profile.Kubernetes.Versions[slices.Index(versions, wanted)])
	}
}

func warnIfInactive(report *validation.Report, path *field.Path, version gardencorev1beta1.ExpirableVersion) {
	if !v1beta1helper.VersionIsActive(version) {
		report.Warn(path, version.Version+" has expired or is not available yet; "+onlyIfInUse)
	}
}
