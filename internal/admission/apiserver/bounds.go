package apiserver

import (
	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// MaxOffers limits a profile for Gardener's checks, which compare each version with every other, and each type with every zone.
const MaxOffers = 1000

// IsTooLarge reports whether a profile exceeds MaxOffers.
func IsTooLarge(profile *gardencorev1beta1.CloudProfileSpec) bool {
	count := len(profile.Kubernetes.Versions) + len(profile.MachineTypes)
	for _, image := range profile.MachineImages {
		count += len(image.Versions)
	}
	for _, region := range profile.Regions {
		count += len(region.Zones)
	}
	return count > MaxOffers
}

// UnboundedNumbers finds the values with which Gardener's validation would compute for ever.
func UnboundedNumbers(shoot *gardencore.Shoot) field.ErrorList {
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
