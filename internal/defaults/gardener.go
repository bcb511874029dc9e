package defaults

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"
)

// LikeGardener does to a new Shoot what gardener-apiserver does before it calls a webhook: the API's defaults, and the
// versions and images that follow from the profile, which may be nil. What the profile cannot resolve stays as it is.
func LikeGardener(shoot *gardencorev1beta1.Shoot, profile *gardencorev1beta1.CloudProfileSpec) {
	gardencorev1beta1.SetObjectDefaults_Shoot(shoot)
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
		completeMachine(&pool.Machine, profile)
	}
}

func completeMachine(machine *gardencorev1beta1.Machine, profile *gardencorev1beta1.CloudProfileSpec) {
	architecture := ptr.Deref(machine.Architecture, "")
	if machineType := v1beta1helper.FindMachineTypeByName(profile.MachineTypes, machine.Type); machineType != nil && architecture == "" {
		architecture = machineType.GetArchitecture(profile.MachineCapabilities)
	}
	machine.Architecture = new(cmp.Or(architecture, v1beta1constants.ArchitectureAMD64))

	image := cmp.Or(machine.Image, &gardencorev1beta1.ShootMachineImage{})
	machine.Image = image
	for _, offered := range profile.MachineImages {
		suitable := slices.DeleteFunc(slices.Clone(offered.Versions), func(version gardencorev1beta1.MachineImageVersion) bool {
			return !v1beta1helper.ArchitectureSupportedByImageVersion(version, *machine.Architecture, profile.MachineCapabilities)
		})
		if offered.Name == image.Name || (image.Name == "" && len(suitable) > 0) {
			image.Name = offered.Name
			image.Version = new(resolveVersion(ptr.Deref(image.Version, ""), v1beta1helper.ToExpirableVersions(suitable), func(version gardencorev1beta1.ExpirableVersion) bool {
				return v1beta1helper.VersionIsActive(version) && !v1beta1helper.VersionIsPreview(version)
			}))
			return
		}
	}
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

	var best *semver.Version
	for _, candidate := range offered {
		version, err := semver.NewVersion(candidate.Version)
		if err != nil || !isEligible(candidate) {
			continue
		}
		matches := wanted == "" || (version.Major() == prefix.Major() && (parts == 1 || version.Minor() == prefix.Minor()))
		if matches && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return wanted
	}
	return best.Original()
}
