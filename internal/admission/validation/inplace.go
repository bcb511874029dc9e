package validation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	versionutils "github.com/gardener/gardener/pkg/utils/version"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// gardener-node-agent compares an in-place pool's image version with the first number in PRETTY_NAME of
// /etc/os-release. On a mismatch it applies nothing before it has updated the operating system, and metal-stack has no
// command for that. We call such a pool frozen.
const (
	whyFrozen  = "gardener-node-agent does not find this version in the nodes' /etc/os-release, and so applies no update in place"
	noOSUpdate = "metal-stack cannot update an operating system in place"
)

// IsDistribution reports whether we know which version the nodes of a machine image report.
func IsDistribution(name string) bool {
	return isDebian(name) || name == "ubuntu"
}

func isDebian(name string) bool {
	return name == "debian" || strings.HasPrefix(name, "debian-")
}

// FreezesInPlace reports whether the nodes of one of metal-stack's images would not report the version. Debian reports
// its major version alone. No image reports its patch level, which is the date of its build.
func FreezesInPlace(name, version string) bool {
	parsed, err := semver.NewVersion(version)
	switch {
	case err != nil:
		// Gardener refuses such a version, or has yet to default it.
		return false
	case isDebian(name):
		matches, _ := versionutils.CompareVersions(fmt.Sprint(parsed.Major()), "=", version)
		return !matches
	default:
		return strings.Count(versionutils.Normalize(version), ".") > 1
	}
}

// IsUpdatable reports whether the operator has exempted an image from the checks for in-place pools.
func (p *Profile) IsUpdatable(name string) bool {
	return p != nil && slices.Contains(p.config.UpdatableImages, name)
}

// UpdateFreezes reports whether a new image version would freeze an in-place pool that works. The old pool may be nil.
func (p *Profile) UpdateFreezes(pool gardencorev1beta1.Worker, old *gardencorev1beta1.Worker) bool {
	name, version := p.inPlaceImage(&pool)
	oldName, oldVersion := p.inPlaceImage(old)
	if name == "" || name != oldName || FreezesInPlace(name, oldVersion) {
		return false
	}
	from, fromErr := semver.NewVersion(oldVersion)
	to, toErr := semver.NewVersion(version)
	return fromErr == nil && toErr == nil && (!to.Equal(from) || FreezesInPlace(name, version))
}

// inPlaceImage returns the image of an in-place pool, and empty strings for a pool that cannot freeze.
func (p *Profile) inPlaceImage(pool *gardencorev1beta1.Worker) (name, version string) {
	if pool == nil || pool.Machine.Image == nil || !v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) || p.IsUpdatable(pool.Machine.Image.Name) {
		return "", ""
	}
	return pool.Machine.Image.Name, ptr.Deref(pool.Machine.Image.Version, "")
}

// checkInPlaceImage refuses what would freeze a pool, and only warns of one that is frozen already. A frozen pool
// cannot be repaired: Gardener lets it neither lower its version nor become a rolling pool. old is nil for a new pool.
func (r *Report) checkInPlaceImage(path *field.Path, pool gardencorev1beta1.Worker, old *gardencorev1beta1.Worker, profile *Profile) {
	path = path.Child("machine", "image", "version")
	name, version := profile.inPlaceImage(&pool)
	oldName, oldVersion := profile.inPlaceImage(old)
	switch {
	case name == "":
	case name == oldName && FreezesInPlace(name, oldVersion):
		r.Warn(path, whyFrozen+"; add a new pool and remove this one. "+profile.inPlaceRemedy(name))
	case profile.UpdateFreezes(pool, old):
		r.Add(field.Invalid(path, version, fmt.Sprintf("%s, and the nodes would take no other update either; keep %q, or add a new pool and remove this one", noOSUpdate, oldVersion)))
	case FreezesInPlace(name, version):
		r.Add(field.Invalid(path, version, whyFrozen+". "+profile.inPlaceRemedy(name)))
	}
}

func (p *Profile) inPlaceRemedy(name string) string {
	var working []string
	for _, image := range ptr.Deref(p, Profile{}).Spec.MachineImages {
		for _, version := range image.Versions {
			if image.Name == name && SupportsInPlace(version) && v1beta1helper.VersionIsActive(version.ExpirableVersion) && !FreezesInPlace(name, version.Version) {
				working = append(working, version.Version)
			}
		}
	}
	if len(working) == 0 {
		return "Use AutoRollingUpdate, or a version without a patch level, which an operator offers with cloudprofile --in-place-updates"
	}
	return "Use AutoRollingUpdate, or " + choices(working, "the versions that work in place")
}

// SupportsInPlace reports whether a profile offers the version to in-place pools.
func SupportsInPlace(version gardencorev1beta1.MachineImageVersion) bool {
	return version.InPlaceUpdates != nil && version.InPlaceUpdates.Supported
}

// checkInPlaceOffers warns of inPlaceUpdates settings that lead Gardener's defaults or maintenance to a version which
// freezes a pool.
func (r *Report) checkInPlaceOffers(images []gardencorev1beta1.MachineImage, profile *Profile) {
	for i, image := range images {
		for j, version := range image.Versions {
			path, subject := imageVersionPath(i, j).Child("inPlaceUpdates"), image.Name+" "+version.Version
			switch {
			case !SupportsInPlace(version) || profile.IsUpdatable(image.Name):
			case FreezesInPlace(image.Name, version.Version):
				r.Warn(path.Child("supported"), subject+" is refused for new in-place pools: "+whyFrozen+"; mark a version without a patch level instead")
			case version.InPlaceUpdates.MinVersionForUpdate != nil:
				r.Warn(path.Child("minVersionForUpdate"), "no pool can be updated to "+subject+": "+noOSUpdate+"; leave this field out")
			}
		}
	}
}
