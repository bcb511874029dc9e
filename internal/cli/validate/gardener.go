package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	gardencorevalidation "github.com/gardener/gardener/pkg/api/core/validation"
	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	cidrvalidation "github.com/gardener/gardener/pkg/utils/validation/cidr"
	"github.com/gardener/gardener/pkg/utils/validation/kubernetesversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// addGardenerErrors runs a part of Gardener's validation. It adds the errors on those fields that have no finding yet.
func (o *object) addGardenerErrors(validate func() field.ErrorList) {
	errs := apiserver.Check(validate)
	known := map[string]bool{}
	for _, err := range o.report.Errors {
		known[err.Field] = true
		// Gardener blames the version of an image that the profile lacks altogether.
		if image, ok := strings.CutSuffix(err.Field, ".machine.image.name"); ok {
			known[image+".machine.image.version"] = true
		}
	}
	// An error on a parent of a value with the wrong type is likely to follow from that value.
	for _, path := range o.lost() {
		for i := range path {
			known[path[:i]] = known[path[:i]] || path[i] == '.' || path[i] == '['
		}
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	o.report.Add(slices.DeleteFunc(errs, func(err *field.Error) bool { return known[err.Field] })...)
}

// maxOffers limits a profile for Gardener's checks, which compare each version with every other, and each type with every zone.
const maxOffers = 1000

func isTooLargeForGardener(profile *gardencorev1beta1.CloudProfileSpec) bool {
	count := len(profile.Kubernetes.Versions) + len(profile.MachineTypes)
	for _, image := range profile.MachineImages {
		count += len(image.Versions)
	}
	for _, region := range profile.Regions {
		count += len(region.Zones)
	}
	return count > maxOffers
}

func (o *object) addProfileErrors(profile *gardencorev1beta1.CloudProfileSpec, validate func() field.ErrorList) {
	if isTooLargeForGardener(profile) {
		o.report.Warn(field.NewPath("spec"), fmt.Sprintf("has more than %d versions, machine types and zones, so Gardener's own checks were left out", maxOffers))
		return
	}
	o.addGardenerErrors(validate)
}

func gardenerShootErrors(versioned *gardencorev1beta1.Shoot) field.ErrorList {
	shoot := apiserver.Internal(versioned)
	completeMetadata(&shoot.ObjectMeta, true)
	completeShoot(shoot)
	if errs := unboundedNumbers(shoot); len(errs) > 0 {
		return errs
	}
	if shoot.Spec.Kubernetes.Version == "" {
		return errorsOfAnyVersion(shoot)
	}
	if _, err := semver.NewVersion(shoot.Spec.Kubernetes.Version); err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec", "kubernetes", "version"), shoot.Spec.Kubernetes.Version, "must be a version such as 1.34.3")}
	}
	return validateShoot(shoot)
}

// unboundedNumbers finds the values with which Gardener's validation would compute for ever.
func unboundedNumbers(shoot *gardencore.Shoot) field.ErrorList {
	path := field.NewPath("spec", "kubernetes")
	errs := unboundedThresholds(shoot.Spec.Kubernetes.Kubelet, path.Child("kubelet"))
	for i, pool := range shoot.Spec.Provider.Workers {
		if pool.Kubernetes != nil {
			errs = append(errs, unboundedThresholds(pool.Kubernetes.Kubelet, field.NewPath("spec", "provider", "workers").Index(i).Child("kubernetes", "kubelet"))...)
		}
	}
	// Gardener raises two to the power of the remaining bits before it looks at the range.
	if manager := shoot.Spec.Kubernetes.KubeControllerManager; manager != nil && manager.NodeCIDRMaskSize != nil && *manager.NodeCIDRMaskSize < 0 {
		errs = append(errs, field.Invalid(path.Child("kubeControllerManager", "nodeCIDRMaskSize"), *manager.NodeCIDRMaskSize, "must not be negative"))
	}
	return errs
}

// unboundedThresholds covers the quantities that decoding takes for plain strings, because they may be percentages too.
func unboundedThresholds(kubelet *gardencore.KubeletConfig, path *field.Path) (errs field.ErrorList) {
	if kubelet == nil {
		return nil
	}
	for kind, eviction := range map[string]*gardencore.KubeletConfigEviction{"evictionHard": kubelet.EvictionHard, "evictionSoft": kubelet.EvictionSoft} {
		e := ptr.Deref(eviction, gardencore.KubeletConfigEviction{})
		for name, threshold := range map[string]*string{"memoryAvailable": e.MemoryAvailable, "imageFSAvailable": e.ImageFSAvailable,
			"imageFSInodesFree": e.ImageFSInodesFree, "nodeFSAvailable": e.NodeFSAvailable, "nodeFSInodesFree": e.NodeFSInodesFree} {
			if threshold != nil && decoding.IsUnboundedQuantity(*threshold) {
				errs = append(errs, field.Invalid(path.Child(kind, name), *threshold, "must be a quantity such as 200Mi, or a percentage"))
			}
		}
	}
	return errs
}

// gardenerUpdateErrors keeps only the errors on fields that can replace machines. The other errors may be false,
// because a file can leave out values that a garden keeps.
func gardenerUpdateErrors(versioned, versionedOld *gardencorev1beta1.Shoot) field.ErrorList {
	shoot, old := apiserver.Internal(versioned), apiserver.Internal(versionedOld)
	if len(unboundedNumbers(old)) > 0 {
		return nil // No garden has stored this.
	}
	completeShoot(shoot)
	completeShoot(old)
	return slices.DeleteFunc(gardencorevalidation.ValidateShootUpdate(shoot, old), func(err *field.Error) bool {
		return !slices.ContainsFunc([]string{"spec.provider.workers", "spec.kubernetes.version", "spec.systemComponents.nodeLocalDNS"}, func(prefix string) bool {
			return strings.HasPrefix(err.Field, prefix)
		})
	})
}

// errorsOfAnyVersion is for a Shoot that leaves its Kubernetes version to a profile which is not at hand.
func errorsOfAnyVersion(shoot *gardencore.Shoot) field.ErrorList {
	shoot.Spec.Kubernetes.Version = kubernetesversion.SupportedVersions[0] + ".0"
	inOldest := validateShoot(shoot)
	shoot.Spec.Kubernetes.Version = kubernetesversion.SupportedVersions[len(kubernetesversion.SupportedVersions)-1] + ".0"
	inNewest := sets.New[string]()
	for _, err := range validateShoot(shoot) {
		inNewest.Insert(err.Error())
	}
	return slices.DeleteFunc(inOldest, func(err *field.Error) bool { return !inNewest.Has(err.Error()) })
}

func validateShoot(shoot *gardencore.Shoot) field.ErrorList {
	errs := gardencorevalidation.ValidateShoot(shoot)
	if networking := shoot.Spec.Networking; slices.Contains(networking.IPFamilies, gardencore.IPFamilyIPv4) {
		errs = append(errs, cidrvalidation.ValidateShootNetworkDisjointedness(field.NewPath("spec", "networking"), networking.Nodes, networking.Pods, networking.Services)...)
	}
	return errs
}

func gardenerProfileErrors(versioned *gardencorev1beta1.CloudProfile) field.ErrorList {
	profile := apiserver.InternalProfile(versioned)
	completeMetadata(&profile.ObjectMeta, false)
	return gardencorevalidation.ValidateCloudProfile(profile)
}

func gardenerNamespacedProfileErrors(versioned *gardencorev1beta1.NamespacedCloudProfile) field.ErrorList {
	profile := apiserver.InternalNamespacedProfile(versioned)
	completeMetadata(&profile.ObjectMeta, true)
	return gardencorevalidation.ValidateNamespacedCloudProfile(profile)
}

// completeShoot stands in for what a garden takes from elsewhere, so that its absence is no error.
func completeShoot(shoot *gardencore.Shoot) {
	gardenerutils.SyncCloudProfileFields(nil, shoot)
	// With a seed's name, Gardener demands the networks that it would have taken from that seed.
	shoot.Spec.SeedName = nil
	for i := range shoot.Spec.Provider.Workers {
		machine := &shoot.Spec.Provider.Workers[i].Machine
		machine.Image = cmp.Or(machine.Image, &gardencore.ShootMachineImage{})
		machine.Image.Name, machine.Image.Version = cmp.Or(machine.Image.Name, "default"), cmp.Or(machine.Image.Version, "1.0.0")
	}
}
