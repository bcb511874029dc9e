package defaulting

import (
	"fmt"
	"net/netip"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

const (
	// gardenersMask is what Gardener's defaulting has made of a Shoot that names neither a mask nor maxPods.
	gardenersMask = 24
	ipv4Bits      = 32
)

// podsPerNode leaves out a range's first and last address, as Gardener does.
func podsPerNode(mask int32) int32 {
	return 1<<(ipv4Bits-min(max(mask, widestMask), ipv4Bits)) - 2
}

func (s *Settings) defaultPodsPerNode(shoot *gardencorev1beta1.Shoot, report *validation.Report) {
	kubelet, manager := shoot.Spec.Kubernetes.Kubelet, shoot.Spec.Kubernetes.KubeControllerManager
	if kubelet == nil || kubelet.MaxPods != nil || manager == nil || manager.NodeCIDRMaskSize == nil || hasIPv6(shoot) {
		return
	}
	if mask := *manager.NodeCIDRMaskSize; mask == gardenersMask && mask != s.nodeCIDRMaskSize {
		if !suitsPools(s.nodeCIDRMaskSize, shoot) {
			return
		}
		manager.NodeCIDRMaskSize = new(s.nodeCIDRMaskSize)
		report.Warn(maskPath(), fmt.Sprintf("set to %d, with kubelet.maxPods %d, and cannot change later; to have %d, set maxPods yourself",
			s.nodeCIDRMaskSize, s.maxPods, gardenersMask))
	}
	if podsPerNode(*manager.NodeCIDRMaskSize) >= s.maxPods {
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

// keepPodsPerNode lets the manifest that created a shoot be applied again.
func (s *Settings) keepPodsPerNode(shoot, stored *gardencorev1beta1.Shoot, report *validation.Report) {
	kubelet, manager := shoot.Spec.Kubernetes.Kubelet, shoot.Spec.Kubernetes.KubeControllerManager
	oldKubelet, oldManager := stored.Spec.Kubernetes.Kubelet, stored.Spec.Kubernetes.KubeControllerManager
	if kubelet == nil || manager == nil || oldKubelet == nil || oldManager == nil {
		return
	}
	mask, oldMask := ptr.Deref(manager.NodeCIDRMaskSize, 0), ptr.Deref(oldManager.NodeCIDRMaskSize, 0)
	switch {
	case mask == oldMask || oldMask == 0:
	case mask == maskIfUnset(shoot):
		manager.NodeCIDRMaskSize = new(oldMask)
	case mask == gardenersMask && oldMask == s.nodeCIDRMaskSize && ptr.Deref(kubelet.MaxPods, 0) == s.maxPods:
		// The manifest names the very mask that was replaced at creation.
		manager.NodeCIDRMaskSize = new(oldMask)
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
