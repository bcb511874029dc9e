package defaulting

import (
	"fmt"
	"net/netip"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

const (
	// gardenerDefaultMask is the mask that Gardener gives a Shoot that names neither a mask nor maxPods.
	gardenerDefaultMask = 24
	ipv4Bits            = 32
)

// podsPerNode leaves out a range's first and last address, as Gardener does.
func podsPerNode(mask int32) int32 {
	return 1<<(ipv4Bits-min(max(mask, widestMask), ipv4Bits)) - 2
}

func (s *Settings) defaultPodsPerNode(shoot *gardencorev1beta1.Shoot, report *validation.Report) {
	kubelet, kcm := shoot.Spec.Kubernetes.Kubelet, shoot.Spec.Kubernetes.KubeControllerManager
	isIPv6 := slices.Contains(shoot.Spec.Networking.IPFamilies, gardencorev1beta1.IPFamilyIPv6)
	if kubelet == nil || kubelet.MaxPods != nil || kcm == nil || kcm.NodeCIDRMaskSize == nil || isIPv6 {
		return
	}
	if mask := *kcm.NodeCIDRMaskSize; mask == gardenerDefaultMask && mask != s.nodeCIDRMaskSize {
		if !suitsPools(s.nodeCIDRMaskSize, shoot) {
			return
		}
		kcm.NodeCIDRMaskSize = new(s.nodeCIDRMaskSize)
		report.Warn(maskPath(), fmt.Sprintf("set to %d, with kubelet.maxPods %d, and cannot change later; to have %d, set maxPods yourself",
			s.nodeCIDRMaskSize, s.maxPods, gardenerDefaultMask))
	}
	if podsPerNode(*kcm.NodeCIDRMaskSize) >= s.maxPods {
		kubelet.MaxPods = new(s.maxPods)
	}
}

// suitsPools reports whether the mask leaves a range for each node that the pools may have, and an address for each pod.
func suitsPools(mask int32, shoot *gardencorev1beta1.Shoot) bool {
	var nodes int64
	for _, pool := range shoot.Spec.Provider.Workers {
		nodes += int64(pool.Maximum)
		if pool.Kubernetes != nil && pool.Kubernetes.Kubelet != nil && ptr.Deref(pool.Kubernetes.Kubelet.MaxPods, 0) > podsPerNode(mask) {
			return false
		}
	}
	pods, err := netip.ParsePrefix(ptr.Deref(shoot.Spec.Networking.Pods, ""))
	return err == nil && pods.Bits() <= int(mask) && nodes <= 1<<(int(mask)-pods.Bits())
}

// keepPodsPerNode restores the mask and maxPods that a shoot got at its creation. The mask is immutable, so Gardener
// would otherwise refuse the shoot's original manifest.
func (s *Settings) keepPodsPerNode(shoot, stored *gardencorev1beta1.Shoot, report *validation.Report) {
	kubelet, kcm := shoot.Spec.Kubernetes.Kubelet, shoot.Spec.Kubernetes.KubeControllerManager
	oldKubelet, oldKCM := stored.Spec.Kubernetes.Kubelet, stored.Spec.Kubernetes.KubeControllerManager
	if kubelet == nil || kcm == nil || oldKubelet == nil || oldKCM == nil {
		return
	}
	mask, oldMask := ptr.Deref(kcm.NodeCIDRMaskSize, 0), ptr.Deref(oldKCM.NodeCIDRMaskSize, 0)
	switch {
	case mask == oldMask || oldMask == 0:
	case mask == maskIfUnset(shoot):
		kcm.NodeCIDRMaskSize = new(oldMask)
	case mask == gardenerDefaultMask && oldMask == s.nodeCIDRMaskSize && ptr.Deref(kubelet.MaxPods, 0) == s.maxPods:
		// The manifest names Gardener's default mask, which defaultPodsPerNode replaced at the creation.
		kcm.NodeCIDRMaskSize = new(oldMask)
		report.Warn(maskPath(), fmt.Sprintf("stays %d, as it cannot change", oldMask))
	}
	if kubelet.MaxPods == nil && oldKubelet.MaxPods != nil {
		kubelet.MaxPods = new(*oldKubelet.MaxPods)
	}
}

// maskIfUnset returns the mask that Gardener's defaulting gives this Shoot.
func maskIfUnset(shoot *gardencorev1beta1.Shoot) int32 {
	unset := shoot.DeepCopy()
	unset.Spec.Kubernetes.KubeControllerManager.NodeCIDRMaskSize = nil
	gardencorev1beta1.SetDefaults_Shoot(unset)
	return ptr.Deref(unset.Spec.Kubernetes.KubeControllerManager.NodeCIDRMaskSize, 0)
}

func maskPath() *field.Path {
	return field.NewPath("spec", "kubernetes", "kubeControllerManager", "nodeCIDRMaskSize")
}
