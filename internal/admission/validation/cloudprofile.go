package validation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// CheckCloudProfile checks a new CloudProfile, or what an update changes in a stored one.
func CheckCloudProfile(profile, stored *gardencorev1beta1.CloudProfile) Report {
	if stored != nil && profile.DeletionTimestamp != nil {
		return Report{}
	}
	config, report := inspectCloudProfile(profile)
	if stored == nil {
		return report
	}
	oldConfig, preexisting := inspectCloudProfile(stored)
	report = report.Ratchet(preexisting)

	// Partitions are matched by their ID, because a control plane can be renamed.
	holders, oldHolders := partitionsOf(config), partitionsOf(oldConfig)
	for _, id := range slices.Sorted(maps.Keys(holders)) {
		if oldHolder, kept := oldHolders[id]; kept {
			report.checkIsolationUpdate(partitionPath(holders[id], id).Child("networkIsolation"),
				config.MetalControlPlanes[holders[id]].Partitions[id].NetworkIsolation,
				oldConfig.MetalControlPlanes[oldHolder].Partitions[id].NetworkIsolation)
		}
	}
	return report
}

// CheckRemovedPartitions refuses the removal of a partition that has shoots, because those could then not even be
// deleted.
func CheckRemovedPartitions(profile, stored *gardencorev1beta1.CloudProfile, edits []ShootEdit) (report Report) {
	remaining, removed := partitionsOf(NewProfile(profile.Spec).config), partitionsOf(NewProfile(stored.Spec).config)
	maps.DeleteFunc(removed, func(id, _ string) bool { _, remains := remaining[id]; return remains })
	if len(removed) == 0 {
		return report
	}

	users := map[string][]string{}
	for _, edit := range edits {
		id := InfrastructureOf(edit.Old.Shoot).PartitionID
		users[id] = append(users[id], edit.Old.Namespace+"/"+edit.Old.Name)
	}
	for _, id := range slices.Sorted(maps.Keys(removed)) {
		if names := users[id]; len(names) > 0 {
			report.Add(field.Forbidden(partitionPath(removed[id], id), fmt.Sprintf("cannot be removed while shoots use it (%d, such as %s)",
				len(names), strings.Join(names[:min(len(names), maxShootsNamed)], ", "))))
		}
	}
	return report
}

func inspectCloudProfile(profile *gardencorev1beta1.CloudProfile) (config metalv1alpha1.CloudProfileConfig, report Report) {
	if !isGiven(profile.Spec.ProviderConfig) {
		report.Add(field.Required(profileConfig().path, "needs a CloudProfileConfig with metalControlPlanes"))
		return config, report
	}
	report = profileConfig().decode(profile.Spec.ProviderConfig, &config, &config.TypeMeta, func(r *Report) {
		if len(config.MetalControlPlanes) == 0 {
			r.Add(field.Required(controlPlanesPath(), "needs at least one metal-stack installation"))
		}
		r.checkImageVariants(profile.Spec.MachineImages)
		r.checkInPlaceOffers(profile.Spec.MachineImages, &Profile{config: config})
		zones, holders := zonesOf(profile.Spec.Regions...), partitionsOf(config)
		for _, name := range slices.Sorted(maps.Keys(config.MetalControlPlanes)) {
			controlPlane := config.MetalControlPlanes[name]
			r.checkMetalControlPlane(controlPlanesPath().Key(name), controlPlane)
			for _, id := range slices.Sorted(maps.Keys(controlPlane.Partitions)) {
				path := partitionPath(name, id)
				r.Choose(path, id, zones, "the zones in spec.regions")
				if holders[id] != name {
					r.Add(field.Forbidden(path, fmt.Sprintf("control plane %q has this partition too, and only one metal-api can serve it", holders[id])))
				}
				if isolation := controlPlane.Partitions[id].NetworkIsolation; isolation != nil {
					r.checkIsolation(path.Child("networkIsolation"), id, isolation)
				}
			}
		}
	})
	return config, report
}

func (r *Report) checkMetalControlPlane(path *field.Path, controlPlane metalv1alpha1.MetalControlPlane) {
	r.Add(CheckEndpoint(path.Child("endpoint"), controlPlane.Endpoint)...)
	path = path.Child("firewallControllerVersions")
	r.checkControllerReleases(path, controlPlane.FirewallControllerVersions)
	if _, err := firewall.ControllerVersion(metalv1alpha1.FirewallControllerVersionAuto, controlPlane.FirewallControllerVersions); err != nil {
		r.Add(field.Required(path, `needs a semantic version classified as "supported", for the shoots that name no controllerVersion`))
	}
}

func (r *Report) checkControllerReleases(path *field.Path, releases []metalv1alpha1.FirewallControllerVersion) {
	classifications := []metalv1alpha1.VersionClassification{metalv1alpha1.ClassificationPreview, metalv1alpha1.ClassificationSupported, metalv1alpha1.ClassificationDeprecated}
	seen := unique{}
	for i, release := range releases {
		path := path.Index(i)
		if seen.check(r, path.Child("version"), release.Version) {
			r.checkID(path.Child("version"), release.Version)
		}
		if release.Classification != nil && !slices.Contains(classifications, *release.Classification) {
			r.Add(field.NotSupported(path.Child("classification"), string(*release.Classification), classifications))
		}
		if _, ok := parseHTTPURL(release.URL); !ok {
			r.Warn(path.Child("url"), "is not an http or https URL, so no firewall can download this version")
		}
	}
}

func profileConfig() embedded {
	return embedded{field.NewPath("spec", "providerConfig"), "CloudProfileConfig", maxProfileConfigSize}
}

func controlPlanesPath() *field.Path { return profileConfig().path.Child("metalControlPlanes") }

func partitionPath(controlPlane, id string) *field.Path {
	return controlPlanesPath().Key(controlPlane).Child("partitions").Key(id)
}
