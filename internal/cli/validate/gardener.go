package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	gardencorevalidation "github.com/gardener/gardener/pkg/api/core/validation"
	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apiserverfeatures "github.com/gardener/gardener/pkg/apiserver/features"
	"github.com/gardener/gardener/pkg/features"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	cidrvalidation "github.com/gardener/gardener/pkg/utils/validation/cidr"
	"github.com/gardener/gardener/pkg/utils/validation/kubernetesversion"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// allowGatedFields turns on Gardener's global feature gates for fields, because a file does not tell which of them its garden has on.
var allowGatedFields = sync.OnceFunc(func() {
	apiserverfeatures.RegisterFeatureGates()
	utilruntime.Must(features.DefaultFeatureGate.SetFromMap(map[string]bool{
		string(features.InPlaceNodeUpdates):             true,
		string(features.CloudProfileCapabilities):       true,
		string(features.VersionClassificationLifecycle): true,
	}))
})

// addGardenerErrors runs a part of Gardener's validation. It adds the errors on those fields that have no finding yet.
func (o *object) addGardenerErrors(validate func() field.ErrorList) {
	allowGatedFields()
	var errs field.ErrorList
	if err := guard(func() { errs = validate() }); err != nil {
		errs = field.ErrorList{field.InternalError(field.NewPath("spec"), err)}
	}
	known := map[string]bool{}
	for _, err := range o.report.Errors {
		known[err.Field] = true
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

// maxVersions limits a profile for Gardener's validation, which compares each version with every other.
const maxVersions = 1000

func (o *object) addProfileErrors(kubernetes gardencorev1beta1.KubernetesSettings, images []gardencorev1beta1.MachineImage, validate func() field.ErrorList) {
	count := len(kubernetes.Versions)
	for _, image := range images {
		count += len(image.Versions)
	}
	if count > maxVersions {
		o.report.Warn(field.NewPath("spec"), fmt.Sprintf("has more than %d versions, so Gardener's own checks were left out", maxVersions))
		return
	}
	o.addGardenerErrors(validate)
}

// guard turns a panic into an error. Some of Gardener's code panics on input that it expects to be valid, and a garden
// then refuses the request.
func guard(run func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the checks of gardener-apiserver fail on this object: %v", cause)
		}
	}()
	run()
	return nil
}

func gardenerShootErrors(versioned *gardencorev1beta1.Shoot) field.ErrorList {
	shoot := &gardencore.Shoot{}
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_Shoot_To_core_Shoot(versioned, shoot, nil))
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
	shoot, old := &gardencore.Shoot{}, &gardencore.Shoot{}
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_Shoot_To_core_Shoot(versioned.DeepCopy(), shoot, nil))
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_Shoot_To_core_Shoot(versionedOld.DeepCopy(), old, nil))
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
	versioned, profile := versioned.DeepCopy(), &gardencore.CloudProfile{}
	gardencorev1beta1.SetObjectDefaults_CloudProfile(versioned)
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_CloudProfile_To_core_CloudProfile(versioned, profile, nil))
	completeMetadata(&profile.ObjectMeta, false)
	gardenerutils.SyncArchitectureCapabilityFields(profile.Spec, gardencore.CloudProfileSpec{})
	return gardencorevalidation.ValidateCloudProfile(profile)
}

func gardenerNamespacedProfileErrors(versioned *gardencorev1beta1.NamespacedCloudProfile) field.ErrorList {
	versioned, profile := versioned.DeepCopy(), &gardencore.NamespacedCloudProfile{}
	gardencorev1beta1.SetObjectDefaults_NamespacedCloudProfile(versioned)
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_NamespacedCloudProfile_To_core_NamespacedCloudProfile(versioned, profile, nil))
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
