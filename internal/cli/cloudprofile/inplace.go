package cloudprofile

import (
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// addInPlaceVersions offers each minor without a patch level, which is how its nodes report it. images[i] is the
// image of versions[i].
//
// Gardener's defaults and maintenance never give such a version to a rolling pool: it is never supported, it is lower
// than its newest build, and it is in preview or expired whenever that build is. Without a minVersionForUpdate, no
// maintenance moves an in-place pool.
func (b *builder) addInPlaceVersions(versions []gardencorev1beta1.MachineImageVersion, images []image) []gardencorev1beta1.MachineImageVersion {
	for i, newest := range images {
		minor := minorOf(newest.version)
		if i > 0 && minorOf(images[i-1].version) == minor {
			continue
		}
		// The ID's spelling stays, as in 24.04.
		parts := strings.Split(newest.version.Original(), ".")
		release := strings.Join(parts[:min(len(parts), 2)], ".")
		switch inPlace := (&gardencorev1beta1.InPlaceUpdates{Supported: true}); {
		case !validation.IsDistribution(newest.name) || validation.FreezesInPlace(newest.name, release):
			b.notef("machine image %q is not offered for in-place pools: its nodes are not known to report the version %s", newest.name+"-"+release, release)
		case slices.ContainsFunc(images, func(other image) bool {
			return minorOf(other.version) == minor && b.architectureOf(other.id) != b.architectureOf(newest.id)
		}):
			b.notef("machine image %q is not offered for in-place pools: its builds differ in architecture", newest.name+"-"+release)
		case release == newest.version.Original():
			versions[i].InPlaceUpdates = inPlace
		default:
			version := versions[i].DeepCopy()
			version.Version, version.InPlaceUpdates = release, inPlace
			if newest.stage != preview {
				version.Classification = new(deprecated) //nolint:staticcheck // Its successor needs a feature gate.
			}
			versions = append(versions, *version)
		}
	}
	return versions
}
