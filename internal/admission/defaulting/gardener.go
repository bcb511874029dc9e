package defaulting

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/api/resource"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// LikeGardener does to a new Shoot what gardener-apiserver does before it calls a webhook: the API's defaults, and the
// versions and images that follow from the profile, which may be nil. What the profile cannot resolve stays as it is.
//
// It imitates the plugins ShootMutator and ShootResourceReservation, and a test compares it with them. ShootMutator
// itself needs informers and a valid profile, and refuses a Shoot where validate has to go on and name all problems.
func LikeGardener(shoot *gardencorev1beta1.Shoot, profile *gardencorev1beta1.CloudProfileSpec) {
	gardencorev1beta1.SetObjectDefaults_Shoot(shoot)
	reserveForKubelet(shoot)
	if profile == nil {
		return
	}
	kubernetesVersion := func(wanted string) string {
		return resolveVersion(wanted, profile.Kubernetes.Versions, v1beta1helper.VersionIsSupported)
	}
	shoot.Spec.Kubernetes.Version = kubernetesVersion(shoot.Spec.Kubernetes.Version)
	for i := range shoot.Spec.Provider.Workers {
		pool := &shoot.Spec.Provider.Workers[i]
		if pool.Kubernetes != nil && pool.Kubernetes.Version != nil {
			pool.Kubernetes.Version = new(kubernetesVersion(*pool.Kubernetes.Version))
		}
		completeMachine(pool, profile)
	}
}

// reserveForKubelet follows the admission plugin ShootResourceReservation in its default configuration. The
// reservation is part of the hash of each pool that has no kubelet settings of its own.
func reserveForKubelet(shoot *gardencorev1beta1.Shoot) {
	if v1beta1helper.IsWorkerless(shoot) {
		return
	}
	kubernetes := &shoot.Spec.Kubernetes
	kubernetes.Kubelet = cmp.Or(kubernetes.Kubelet, &gardencorev1beta1.KubeletConfig{})
	reserved := cmp.Or(kubernetes.Kubelet.KubeReserved, &gardencorev1beta1.KubeletConfigReserved{})
	reserved.CPU = cmp.Or(reserved.CPU, new(resource.MustParse("80m")))
	reserved.Memory = cmp.Or(reserved.Memory, new(resource.MustParse("1Gi")))
	reserved.PID = cmp.Or(reserved.PID, new(resource.MustParse("20k")))
	kubernetes.Kubelet.KubeReserved = reserved
}

// ProfileLikeGardener does to a CloudProfile what gardener-apiserver does before it stores one: the API's defaults, and
// architectures and capabilities filled in from each other.
func ProfileLikeGardener(profile *gardencorev1beta1.CloudProfile) {
	gardencorev1beta1.SetObjectDefaults_CloudProfile(profile)
	var spec gardencore.CloudProfileSpec
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_CloudProfileSpec_To_core_CloudProfileSpec(&profile.Spec, &spec, nil))
	gardenerutils.SyncArchitectureCapabilityFields(spec, gardencore.CloudProfileSpec{})
	utilruntime.Must(gardencorev1beta1.Convert_core_CloudProfileSpec_To_v1beta1_CloudProfileSpec(&spec, &profile.Spec, nil))
}

func completeMachine(pool *gardencorev1beta1.Worker, profile *gardencorev1beta1.CloudProfileSpec) {
	machine := &pool.Machine
	machineType := v1beta1helper.FindMachineTypeByName(profile.MachineTypes, machine.Type)
	architecture := ptr.Deref(machine.Architecture, "")
	if machineType != nil && architecture == "" {
		architecture = machineType.GetArchitecture(profile.MachineCapabilities)
	}
	machine.Architecture = new(cmp.Or(architecture, v1beta1constants.ArchitectureAMD64))
	machine.Image = cmp.Or(machine.Image, &gardencorev1beta1.ShootMachineImage{})

	hasArchitecture := func(version gardencorev1beta1.MachineImageVersion) bool {
		return v1beta1helper.ArchitectureSupportedByImageVersion(version, *machine.Architecture, profile.MachineCapabilities)
	}
	hasCapabilities := func(version gardencorev1beta1.MachineImageVersion) bool {
		return machineType == nil || v1beta1helper.AreCapabilitiesSupportedByImageFlavors(machineType.Capabilities, version.CapabilityFlavors, profile.MachineCapabilities)
	}
	// Gardener takes the first image that has the architecture or the capabilities. In a profile without capabilities,
	// every image has the latter, so it takes the first of all.
	i := slices.IndexFunc(profile.MachineImages, func(offered gardencorev1beta1.MachineImage) bool {
		if machine.Image.Name != "" {
			return offered.Name == machine.Image.Name
		}
		return slices.ContainsFunc(offered.Versions, hasArchitecture) || slices.ContainsFunc(offered.Versions, hasCapabilities)
	})
	if i < 0 {
		return
	}
	offered, wanted := profile.MachineImages[i], ptr.Deref(machine.Image.Version, "")
	machine.Image.Name, machine.Image.Version = offered.Name, &wanted
	if _, exact := v1beta1helper.FindMachineImageVersion(profile.MachineImages, offered.Name, wanted); exact {
		return
	}
	suitable := v1beta1helper.ToExpirableVersions(slices.DeleteFunc(slices.Clone(offered.Versions), func(version gardencorev1beta1.MachineImageVersion) bool {
		return !hasArchitecture(version) || !hasCapabilities(version) || (v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) && !validation.SupportsInPlace(version))
	}))
	// A deprecated version is taken only if no supported one matches.
	supported := resolveVersion(wanted, suitable, v1beta1helper.VersionIsSupported)
	machine.Image.Version = new(resolveVersion(supported, suitable, v1beta1helper.VersionIsDeprecated))
}

// resolveVersion turns a missing or partial version into the highest eligible one that starts with it.
func resolveVersion(wanted string, offered []gardencorev1beta1.ExpirableVersion, isEligible func(gardencorev1beta1.ExpirableVersion) bool) string {
	if slices.ContainsFunc(offered, func(candidate gardencorev1beta1.ExpirableVersion) bool { return candidate.Version == wanted }) {
		return wanted
	}
	parts := strings.Count(wanted, ".") + 1
	prefix, err := semver.NewVersion(wanted)
	if parts > 2 || (wanted != "" && err != nil) {
		return wanted
	}

	matching := slices.DeleteFunc(slices.Clone(offered), func(candidate gardencorev1beta1.ExpirableVersion) bool {
		version, err := semver.NewVersion(candidate.Version)
		return err != nil || !isEligible(candidate) || (wanted != "" && (version.Major() != prefix.Major() || (parts == 2 && version.Minor() != prefix.Minor())))
	})
	if found, highest, _ := v1beta1helper.GetLatestQualifyingVersion(matching); found {
		return highest.Version
	}
	return wanted
}
