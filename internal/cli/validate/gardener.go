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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// allowGatedFields sets Gardener's own, global, feature gates. A file does not tell which of them its garden has on.
var allowGatedFields = sync.OnceFunc(func() {
	apiserverfeatures.RegisterFeatureGates()
	utilruntime.Must(features.DefaultFeatureGate.SetFromMap(map[string]bool{
		string(features.InPlaceNodeUpdates):             true,
		string(features.CloudProfileCapabilities):       true,
		string(features.VersionClassificationLifecycle): true,
	}))
})

// addGardeners adds Gardener's errors on the fields that we have not complained about ourselves.
func (o *object) addGardeners(verdict func() field.ErrorList) {
	allowGatedFields()
	var errs field.ErrorList
	if err := guard(func() { errs = verdict() }); err != nil {
		errs = field.ErrorList{field.InternalError(field.NewPath("spec"), err)}
	}
	known := map[string]bool{}
	for _, err := range o.report.Errors {
		known[err.Field] = true
	}
	// What it says about the surroundings of a lost value is likely to follow from the loss.
	for _, path := range o.lost() {
		for i := range path {
			known[path[:i]] = known[path[:i]] || path[i] == '.' || path[i] == '['
		}
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	o.report.Add(slices.DeleteFunc(errs, func(err *field.Error) bool { return known[err.Field] })...)
}

// guard runs code of Gardener's that takes parts of its input to be checked already. In a garden, the same panic
// refuses the request.
func guard(run func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the checks of gardener-apiserver fail on this object: %v", cause)
		}
	}()
	run()
	return nil
}

func gardenersVerdictOnShoot(versioned *gardencorev1beta1.Shoot) func() field.ErrorList {
	return func() field.ErrorList {
		shoot := &gardencore.Shoot{}
		utilruntime.Must(gardencorev1beta1.Convert_v1beta1_Shoot_To_core_Shoot(versioned, shoot, nil))
		completeMetadata(&shoot.ObjectMeta, true)
		completeShoot(shoot)
		// Gardener raises two to the power of the remaining bits before it looks at the range.
		if manager := shoot.Spec.Kubernetes.KubeControllerManager; manager != nil && manager.NodeCIDRMaskSize != nil && *manager.NodeCIDRMaskSize < 0 {
			return field.ErrorList{field.Invalid(field.NewPath("spec", "kubernetes", "kubeControllerManager", "nodeCIDRMaskSize"), *manager.NodeCIDRMaskSize, "must not be negative")}
		}
		if shoot.Spec.Kubernetes.Version == "" {
			return errorsOfAnyVersion(shoot)
		}
		if _, err := semver.NewVersion(shoot.Spec.Kubernetes.Version); err != nil {
			return field.ErrorList{field.Invalid(field.NewPath("spec", "kubernetes", "version"), shoot.Spec.Kubernetes.Version, "must be a version such as 1.34.3")}
		}
		return validateShoot(shoot)
	}
}

// gardenersVerdictOnEdit covers what decides the fate of machines. Elsewhere a file may leave out what a garden keeps.
func gardenersVerdictOnEdit(versioned, versionedOld *gardencorev1beta1.Shoot) func() field.ErrorList {
	return func() field.ErrorList {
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

func gardenersVerdictOnProfile(versioned *gardencorev1beta1.CloudProfile) func() field.ErrorList {
	return func() field.ErrorList {
		versioned, profile := versioned.DeepCopy(), &gardencore.CloudProfile{}
		gardencorev1beta1.SetObjectDefaults_CloudProfile(versioned)
		utilruntime.Must(gardencorev1beta1.Convert_v1beta1_CloudProfile_To_core_CloudProfile(versioned, profile, nil))
		completeMetadata(&profile.ObjectMeta, false)
		gardenerutils.SyncArchitectureCapabilityFields(profile.Spec, gardencore.CloudProfileSpec{})
		return gardencorevalidation.ValidateCloudProfile(profile)
	}
}

func gardenersVerdictOnNamespacedProfile(versioned *gardencorev1beta1.NamespacedCloudProfile) func() field.ErrorList {
	return func() field.ErrorList {
		versioned, profile := versioned.DeepCopy(), &gardencore.NamespacedCloudProfile{}
		gardencorev1beta1.SetObjectDefaults_NamespacedCloudProfile(versioned)
		utilruntime.Must(gardencorev1beta1.Convert_v1beta1_NamespacedCloudProfile_To_core_NamespacedCloudProfile(versioned, profile, nil))
		completeMetadata(&profile.ObjectMeta, true)
		return gardencorevalidation.ValidateNamespacedCloudProfile(profile)
	}
}

// completeShoot stands in for what a garden takes from elsewhere, so that its absence is no error.
func completeShoot(shoot *gardencore.Shoot) {
	gardenerutils.SyncCloudProfileFields(nil, shoot)
	// A seed would have lent its default networks.
	shoot.Spec.SeedName = nil
	for i := range shoot.Spec.Provider.Workers {
		machine := &shoot.Spec.Provider.Workers[i].Machine
		machine.Image = cmp.Or(machine.Image, &gardencore.ShootMachineImage{})
		machine.Image.Name, machine.Image.Version = cmp.Or(machine.Image.Name, "default"), cmp.Or(machine.Image.Version, "1.0.0")
	}
}

// completeMetadata stands in for kubectl and the API server.
func completeMetadata(meta *metav1.ObjectMeta, namespaced bool) {
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = meta.GenerateName + "xxxxx"
	}
	if meta.Namespace = cmp.Or(meta.Namespace, "garden-project"); !namespaced {
		meta.Namespace = ""
	}
	meta.ManagedFields = nil
}
