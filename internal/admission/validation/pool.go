package validation

import (
	"fmt"
	"maps"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func (s *decodedShoot) checkPool(pool gardencorev1beta1.Worker, path *field.Path) Report {
	var r Report
	const ownDisks = "a bare-metal machine has only its own disks"
	if pool.Volume != nil {
		r.Add(field.Forbidden(path.Child("volume"), ownDisks))
	}
	if len(pool.DataVolumes) > 0 {
		r.Add(field.Forbidden(path.Child("dataVolumes"), ownDisks))
	}
	for i, zone := range pool.Zones {
		if partition := s.infrastructure.PartitionID; partition != "" && zone != partition {
			r.Add(field.Invalid(path.Child("zones").Index(i), zone, fmt.Sprintf("must be %q, the partition of all the shoot's machines; or leave the zones out", partition)))
		}
	}
	// Gardener checks unavailableMachineTypes only for a pool that names its zone.
	if s.Profile != nil && len(pool.Zones) == 0 && slices.Contains(s.unavailableMachineTypes(), pool.Machine.Type) {
		r.Warn(path.Child("machine", "type"), fmt.Sprintf("the profile lists %q as unavailable in %q, so the pool may get no machines", pool.Machine.Type, s.infrastructure.PartitionID))
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(pool.MaxSurge, 100, true) // Gardener refuses what does not parse.
	if surge > 0 && v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) {
		r.Warn(path.Child("maxSurge"), "each in-place update replaces that many machines and wipes their disks; with 0, all stay")
	}
	r.Merge(checkWorkerConfig(path.Child("providerConfig"), pool))
	r.checkConsent(path.Child("annotations"), pool.Annotations)
	if key := metalv1alpha1.AnnotationAllowWipe; pool.Annotations[key] == "false" {
		r.Warn(path.Child("annotations").Key(key), `"false" is written to the pool's Nodes, where it undoes any consent for a single node; remove the annotation instead`)
	}
	for _, key := range slices.Sorted(maps.Keys(pool.Labels)) {
		if machines.IsFixedTag(key) {
			r.Add(field.Invalid(path.Child("labels").Key(key), pool.Labels[key], "a pool's labels become machine tags, and the provider sets this one itself"))
		}
	}

	if image := pool.Machine.Image; image != nil {
		path := path.Child("machine", "image")
		if s.Profile != nil {
			r.checkMachineImage(path, image, s.Profile.Spec.MachineImages)
		}
		if shoot.AccessType(s.controlPlane) != metalv1alpha1.NetworkAccessBaseline {
			r.checkPoolMirrors(path.Child("providerConfig"), image)
		}
	}
	return r
}

func (s *decodedShoot) unavailableMachineTypes() []string {
	for _, region := range s.Profile.Spec.Regions {
		for _, zone := range region.Zones {
			if region.Name == s.Spec.Region && zone.Name == s.infrastructure.PartitionID {
				return zone.UnavailableMachineTypes
			}
		}
	}
	return nil
}

func (r *Report) checkMachineImage(path *field.Path, image *gardencorev1beta1.ShootMachineImage, offered []gardencorev1beta1.MachineImage) {
	var names, versions []string
	for _, candidate := range offered {
		names = append(names, candidate.Name)
		if candidate.Name == image.Name {
			for _, version := range candidate.Versions {
				versions = append(versions, version.Version)
			}
		}
	}
	if r.Choose(path.Child("name"), image.Name, names, "the profile's machineImages") {
		r.Choose(path.Child("version"), ptr.Deref(image.Version, ""), versions, "the profile's versions of "+image.Name)
	}
}

// checkPoolMirrors checks the mirrors, which the seed's webhook reads for an isolated shoot. The other fields belong to
// the operating system extension.
func (r *Report) checkPoolMirrors(path *field.Path, image *gardencorev1beta1.ShootMachineImage) {
	var config metalv1alpha1.ImageProviderConfig
	if err := shoot.DecodeStored(image.ProviderConfig, &config); err != nil {
		r.Add(field.TypeInvalid(path, field.OmitValueType{}, err.Error()))
	} else if config.NetworkIsolation != nil {
		r.checkMirroredRegistries(path.Child("networkIsolation", "registryMirrors"), config.NetworkIsolation.RegistryMirrors)
	}
}
