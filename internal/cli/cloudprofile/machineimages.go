package cloudprofile

import (
	"errors"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func (b *builder) machineImages(images []image) ([]gardencorev1beta1.MachineImage, error) {
	byName := map[string][]image{}
	for _, image := range images {
		switch {
		case !image.ForMachines:
		case !isPlainName(image.name) || !isPlainName(image.version.Original()):
			b.notef("machine image %q is left out: its name and version must each be %s", image.id, plainName)
		default:
			byName[image.name] = append(byName[image.name], image)
		}
	}
	names, err := choose("--machine-image", b.MachineImages, b.offerableNames(byName))
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("metal-api has no machine image that can be offered; see --ignore-expiry")
	}
	var offered []gardencorev1beta1.MachineImage
	for _, name := range names {
		versions := b.imageVersions(byName[name])
		if b.InPlaceUpdates {
			versions = b.addInPlaceVersions(versions, byName[name])
		}
		// With Gardener's default, major, a maintenance would move pools to the next release of their operating system.
		offered = append(offered, gardencorev1beta1.MachineImage{Name: name, UpdateStrategy: new(gardencorev1beta1.UpdateStrategyPatch), Versions: versions})
	}
	return offered, nil
}

// offerableNames puts the images last that have only previews. Gardener would fail to default to one of them.
func (b *builder) offerableNames(byName map[string][]image) []string {
	var released, previews []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch {
		case slices.ContainsFunc(byName[name], func(i image) bool { return !i.expired && i.stage != preview }):
			released = append(released, name)
		case slices.ContainsFunc(byName[name], func(i image) bool { return !i.expired }):
			previews = append(previews, name)
		default:
			// Gardener drops expired versions from a new profile, and then refuses an image that has none.
			b.notef("machine image %q is left out: all its versions have expired", name)
		}
	}
	return append(released, previews...)
}

// imageVersions keeps the expired versions, because Gardener refuses the removal of a version that a shoot uses.
func (b *builder) imageVersions(images []image) []gardencorev1beta1.MachineImageVersion {
	var versions []gardencorev1beta1.MachineImageVersion
	served := sets.New[string]()
	for _, image := range images {
		switch minor := minorOf(image.version); {
		case image.stage != supported:
		case image.expired:
			image.stage = deprecated
		case served.Has(minor):
			b.notef("machine image %q is marked as deprecated: Gardener allows only one supported version of %s", image.id, minor)
			image.stage = deprecated
		default:
			served.Insert(minor)
		}
		if image.expired {
			b.notef("machine image %q has expired: Gardener forces an update on each pool that has it", image.id)
		}

		version := gardencorev1beta1.MachineImageVersion{
			ExpirableVersion: gardencorev1beta1.ExpirableVersion{Version: image.version.Original(), Classification: &image.stage}, //nolint:staticcheck // Its successor needs a feature gate.
			CRI:              []gardencorev1beta1.CRI{{Name: gardencorev1beta1.CRINameContainerD}},
			Architectures:    []string{b.architectureOf(image.id)},
		}
		if !image.Expires.IsZero() {
			version.ExpirationDate = new(metav1.NewTime(image.Expires)) //nolint:staticcheck // Its successor needs a feature gate.
		}
		if capabilities := b.capabilitiesOf(image.id); capabilities != nil {
			version.CapabilityFlavors = []gardencorev1beta1.MachineImageFlavor{{Capabilities: capabilities}}
		}
		versions = append(versions, version)
	}
	return versions
}
