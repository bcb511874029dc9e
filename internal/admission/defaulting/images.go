package defaulting

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// resolveInPlaceVersions keeps rolling pools off the versions that a profile offers to in-place pools. Gardener resolves
// "12.0" to the newest build only if the profile has no version "12.0". A rolling pool that kept "12.0" would roll to a
// build in each maintenance, and roll back with each apply of its manifest.
func resolveInPlaceVersions(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) {
	for i := range shoot.Spec.Provider.Workers {
		pool := &shoot.Spec.Provider.Workers[i]
		image := pool.Machine.Image
		if profile == nil || image == nil || profile.IsUpdatable(image.Name) {
			continue
		}
		wanted := ptr.Deref(image.Version, "")
		version, _ := v1beta1helper.FindMachineImageVersion(profile.Spec.MachineImages, image.Name, wanted)
		old := validation.PoolNamed(stored, pool.Name)
		if !validation.SupportsInPlace(version) || strings.Count(wanted, ".") > 1 || hasImage(old, image.Name, wanted) {
			continue
		}
		isInPlace := v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy)
		if !isInPlace {
			image.Version = new(newestBuild(*pool, profile.Spec.DeepCopy()))
		}
		// A pool keeps the build to which this version was once resolved. Gardener would refuse "12.0" as a downgrade.
		if hasImage(pool, image.Name, wanted) && hasBuildOf(old, image.Name, wanted) && v1beta1helper.IsUpdateStrategyInPlace(old.UpdateStrategy) == isInPlace {
			pool.Machine.Image.Version = new(*old.Machine.Image.Version)
		}
	}
}

// newestBuild returns the version that Gardener would choose for the pool if the profile lacked the pool's own, and all
// inactive ones. If there is none, it returns the pool's own.
func newestBuild(pool gardencorev1beta1.Worker, profile *gardencorev1beta1.CloudProfileSpec) string {
	for i := range profile.MachineImages {
		versions := &profile.MachineImages[i].Versions
		*versions = slices.DeleteFunc(*versions, func(other gardencorev1beta1.MachineImageVersion) bool {
			return other.Version == *pool.Machine.Image.Version || !v1beta1helper.VersionIsActive(other.ExpirableVersion)
		})
	}
	probe := &gardencorev1beta1.Shoot{Spec: gardencorev1beta1.ShootSpec{Provider: gardencorev1beta1.Provider{Workers: []gardencorev1beta1.Worker{*pool.DeepCopy()}}}}
	_ = apiserver.Default(probe, nil, profile) // A refusal leaves the version as it is.
	return *probe.Spec.Provider.Workers[0].Machine.Image.Version
}

// hasBuildOf reports whether the pool has the image in a version with the same major and minor as release.
func hasBuildOf(pool *gardencorev1beta1.Worker, name, release string) bool {
	if pool == nil || pool.Machine.Image == nil || pool.Machine.Image.Name != name {
		return false
	}
	build, buildErr := semver.NewVersion(ptr.Deref(pool.Machine.Image.Version, ""))
	base, baseErr := semver.NewVersion(release)
	return buildErr == nil && baseErr == nil && build.Major() == base.Major() && build.Minor() == base.Minor()
}

func hasImage(pool *gardencorev1beta1.Worker, name, version string) bool {
	return pool != nil && pool.Machine.Image != nil && pool.Machine.Image.Name == name && ptr.Deref(pool.Machine.Image.Version, "") == version
}

// KeepInPlaceImages reverts each change of an image version that would freeze a working in-place pool.
func KeepInPlaceImages(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) {
	for _, pool := range shoot.Spec.Provider.Workers {
		if old := validation.PoolNamed(stored, pool.Name); profile.UpdateFreezes(pool, old) {
			pool.Machine.Image.Version = new(*old.Machine.Image.Version)
		}
	}
}
