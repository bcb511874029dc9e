package validation

import (
	"encoding/json"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/controllermanager/controller/namespacedcloudprofile"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// A project must not send its shoots' credentials to another metal-api. Nor may it loosen their isolation, or replace
// firewall-controller, which enforces the isolation.
const onlyInParent = "only the parent CloudProfile sets this; a NamespacedCloudProfile may add firewallImages and firewallTypes"

// CheckNamespacedCloudProfile checks a new NamespacedCloudProfile, or what an update changes in a stored one. Without
// the parent, the checks that need it are skipped.
func CheckNamespacedCloudProfile(profile, stored *gardencorev1beta1.NamespacedCloudProfile, parent *Profile) Report {
	if stored == nil {
		return inspectAdditions(profile, parent)
	}
	if profile.DeletionTimestamp != nil {
		return Report{}
	}
	return inspectAdditions(profile, parent).Ratchet(inspectAdditions(stored, parent))
}

func inspectAdditions(profile *gardencorev1beta1.NamespacedCloudProfile, parent *Profile) Report {
	var config metalv1alpha1.CloudProfileConfig
	report := profileConfig().decode(profile.Spec.ProviderConfig, &config, &config.TypeMeta, func(r *Report) {
		if parent != nil && slices.ContainsFunc(config.UpdatableImages, func(name string) bool { return !parent.IsUpdatable(name) }) {
			r.Add(field.Forbidden(profileConfig().path.Child("updatableImages"), onlyInParent))
		}
		for _, name := range slices.Sorted(maps.Keys(config.MetalControlPlanes)) {
			path, added := controlPlanesPath().Key(name), config.MetalControlPlanes[name]
			if parent != nil && r.Choose(path, name, slices.Sorted(maps.Keys(parent.config.MetalControlPlanes)), "the parent's metalControlPlanes") {
				r.checkAdditions(path, added, parent.config.MetalControlPlanes[name])
			}
		}
	})
	report.checkImageVariants(profile.Spec.MachineImages)
	if parent != nil {
		report.checkInPlaceOffers(profile.Spec.MachineImages, parent)
		report.checkInheritedCapabilities(profile.Spec, parent.Spec.MachineCapabilities)
	}
	return report
}

// checkAdditions refuses the fields that only the parent may set, unless they repeat the parent's values.
func (r *Report) checkAdditions(path *field.Path, added, base metalv1alpha1.MetalControlPlane) {
	if added.Endpoint != "" && added.Endpoint != base.Endpoint {
		r.Add(field.Forbidden(path.Child("endpoint"), onlyInParent))
	}
	if added.NftablesExporter != (metalv1alpha1.NftablesExporter{}) && added.NftablesExporter != base.NftablesExporter {
		r.Add(field.Forbidden(path.Child("nftablesExporter"), onlyInParent))
	}
	for i, release := range added.FirewallControllerVersions {
		if !slices.ContainsFunc(base.FirewallControllerVersions, func(offered metalv1alpha1.FirewallControllerVersion) bool {
			return equality.Semantic.DeepEqual(release, offered)
		}) {
			r.Add(field.Invalid(path.Child("firewallControllerVersions").Index(i), release.Version, onlyInParent))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(added.Partitions)) {
		path, isolation := path.Child("partitions").Key(id), added.Partitions[id].NetworkIsolation
		if r.Choose(path, id, slices.Sorted(maps.Keys(base.Partitions)), "the parent's partitions") &&
			isolation != nil && !equality.Semantic.DeepEqual(isolation, base.Partitions[id].NetworkIsolation) {
			r.Add(field.Forbidden(path.Child("networkIsolation"), onlyInParent))
		}
	}
}

// MergedProfile returns what a defaulted NamespacedCloudProfile offers under a parent. Without a parent, it takes the
// merged spec in the status, as an exported profile has it. The result is nil if there is none.
func MergedProfile(profile *gardencorev1beta1.NamespacedCloudProfile, parent *Profile) *Profile {
	if profile = profile.DeepCopy(); parent != nil {
		namespacedcloudprofile.MergeCloudProfiles(profile, &gardencorev1beta1.CloudProfile{Spec: *parent.Spec.DeepCopy()})
	}
	if profile.Status.CloudProfileSpec.Type == "" || ApplyAdditions(profile) != nil {
		return nil
	}
	return NewProfile(profile.Status.CloudProfileSpec)
}

// ApplyAdditions extends the providerConfig in a NamespacedCloudProfile's status, which Gardener takes from the parent
// alone. It ignores what may not be added, because a stored profile may never have been validated.
func ApplyAdditions(profile *gardencorev1beta1.NamespacedCloudProfile) error {
	var additions metalv1alpha1.CloudProfileConfig
	readLeniently(profile.Spec.ProviderConfig, &additions)
	base := NewProfile(profile.Status.CloudProfileSpec).config
	merged := base.DeepCopy()
	for name, controlPlane := range merged.MetalControlPlanes {
		added := additions.MetalControlPlanes[name]
		controlPlane.FirewallImages = extendOffer(controlPlane.FirewallImages, added.FirewallImages)
		for id, partition := range controlPlane.Partitions {
			partition.FirewallTypes = extendOffer(partition.FirewallTypes, added.Partitions[id].FirewallTypes)
			controlPlane.Partitions[id] = partition
		}
		merged.MetalControlPlanes[name] = controlPlane
	}
	if equality.Semantic.DeepEqual(*merged, base) {
		return nil
	}
	raw, err := json.Marshal(merged)
	profile.Status.CloudProfileSpec.ProviderConfig = &runtime.RawExtension{Raw: raw}
	return err
}

// extendOffer leaves an empty list empty, because that already allows any ID.
func extendOffer(offered, added []string) []string {
	for _, id := range added {
		if len(offered) > 0 && id != "" && !slices.Contains(offered, id) {
			offered = append(offered, id)
		}
	}
	return offered
}
