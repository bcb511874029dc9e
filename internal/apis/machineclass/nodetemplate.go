package machineclass

import (
	"cmp"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// NodeTemplate returns a template without capacity that machine-controller-manager accepts. Every class needs one:
// the machine controller of v0.63 otherwise panics in its metrics whenever a machine is created, joins or is deleted.
func (s ProviderSpec) NodeTemplate() *machinev1alpha1.NodeTemplate {
	const unknown = "unknown"
	none := resource.MustParse("0")
	return &machinev1alpha1.NodeTemplate{
		Capacity:     corev1.ResourceList{corev1.ResourceCPU: none, corev1.ResourceMemory: none, "gpu": none},
		InstanceType: cmp.Or(s.Size, unknown),
		Region:       cmp.Or(tag.NewTagMap(s.Tags)[corev1.LabelTopologyRegion], unknown),
		Zone:         cmp.Or(s.Partition, unknown),
	}
}
