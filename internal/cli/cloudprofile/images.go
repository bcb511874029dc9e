package cloudprofile

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metallib "github.com/metal-stack/metal-lib/pkg/metal"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// image is an image of metal-api whose ID is "<name>-<version>". The version keeps its spelling, since the Worker joins the two again.
type image struct {
	metal.ImageDetails
	id, name string
	version  *semver.Version
	stage    gardencorev1beta1.VersionClassification
	expired  bool
}

// images returns the images that an allocation can select, by name and with the highest version first.
func (b *builder) images() []image {
	var parsed, selectable []image
	for _, id := range slices.Sorted(maps.Keys(b.inventory.Images)) {
		if image, ok := b.parseImage(id); ok {
			parsed = append(parsed, image)
		}
	}
	slices.SortStableFunc(parsed, func(x, y image) int { return cmp.Or(cmp.Compare(x.name, y.name), y.version.Compare(x.version)) })

	for _, candidate := range parsed {
		// metal-api compares versions by value, not by spelling. A patch level of zero selects the latest patch.
		i := slices.IndexFunc(selectable, func(other image) bool {
			return other.name == candidate.name && minorOf(other.version) == minorOf(candidate.version) &&
				(candidate.version.Patch() == 0 || candidate.version.Patch() == other.version.Patch())
		})
		if i >= 0 {
			b.notef("image %q is left out: to metal-api, that ID also stands for %q", candidate.id, selectable[i].id)
			continue
		}
		selectable = append(selectable, candidate)
	}
	return selectable
}

func (b *builder) parseImage(id string) (_ image, ok bool) {
	name, version, err := metallib.GetOsAndSemverFromImage(id)
	if err != nil || name == "" {
		b.notef("image %q is left out: its ID does not have the form <name>-<version>", id)
		return image{}, false
	}
	parsed := image{ImageDetails: b.inventory.Images[id], id: id, name: name, version: version}
	if !parsed.ForMachines && !parsed.ForFirewalls {
		b.notef("image %q is left out: it is neither for machines nor for firewalls", id)
	}
	if parsed.stage = gardencorev1beta1.VersionClassification(parsed.Classification); !isClassification(parsed.stage) {
		b.notef("image %q counts as preview: its classification is %q", id, parsed.Classification)
		parsed.stage = preview
	}
	if b.IgnoreExpiry {
		parsed.Expires = time.Time{}
	}
	parsed.expired = !parsed.Expires.IsZero() && !parsed.Expires.After(b.now)
	return parsed, true
}

// firewallImages omits expired images and previews. A profile lists firewall images without a classification, and
// admission defaults to the highest.
func (b *builder) firewallImages(images []image) ([]image, error) {
	var offered []image
	for _, image := range images {
		switch {
		case !image.ForFirewalls:
		case image.expired:
			b.notef("firewall image %q is left out: it expired on %s", image.id, image.Expires.Format(time.DateOnly))
		case image.stage == preview && !b.PreviewFirewallImages:
			b.notef("firewall image %q is left out: it is in preview", image.id)
		default:
			offered = append(offered, image)
		}
	}
	if len(offered) == 0 {
		return nil, errors.New("metal-api has no firewall image that can be offered; see --ignore-expiry and --preview-firewall-images")
	}
	return offered, nil
}
