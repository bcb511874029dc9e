package machineclass

import (
	"maps"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationFormerLabels on a MachineClass lists the keys of the labels that its pool has lost. A server may still have
// them as tags.
const annotationFormerLabels = metalv1alpha1.GroupName + "/former-labels"

// IsPoolLabel reports whether a running server's tag with this key follows the labels of its pool.
func IsPoolLabel(key string) bool {
	switch key {
	// The provider sets these. Frees and orphan collection depend on some of them.
	case tag.ClusterID, tag.ClusterName, tag.ClusterProject, "kubernetes.io/cluster", "kubernetes.io/role",
		corev1.LabelInstanceTypeStable, corev1.LabelTopologyRegion, corev1.LabelTopologyZone:
		return false
	// metal-api sets these.
	case tag.MachineRack, tag.MachineChassis, tag.MachineNetworkPrimaryASN:
		return false
	// Gardener adds these to a pool's labels to say what a node was installed with.
	case v1beta1constants.LabelWorkerPool, v1beta1constants.LabelWorkerPoolDeprecated, v1beta1constants.LabelWorkerPoolGardenerNodeAgentSecretName,
		v1beta1constants.LabelNodeLocalDNS, extensionsv1alpha1.CRINameWorkerLabel, corev1.LabelArchStable, "node.kubernetes.io/role":
		return false
	default:
		return !strings.HasPrefix(key, strings.TrimSuffix(extensionsv1alpha1.ContainerRuntimeNameWorkerLabel, "%s"))
	}
}

// PoolLabels returns a copy with only the keys of IsPoolLabel.
func PoolLabels(labels map[string]string) map[string]string {
	kept := maps.Clone(labels)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !IsPoolLabel(key) })
	return kept
}

// NoteFormerLabels remembers on a class the keys that an edit takes from its pool's labels.
func NoteFormerLabels(class *machinev1alpha1.MachineClass, before, after map[string]string) {
	if lost := sets.KeySet(PoolLabels(before)).Difference(sets.KeySet(after)); lost.Len() > 0 {
		metav1.SetMetaDataAnnotation(&class.ObjectMeta, annotationFormerLabels, strings.Join(sets.List(lost.Union(formerLabels(class))), ","))
	}
}

// TagKeys returns the keys of all tags that a server can have got from the class.
func TagKeys(class *machinev1alpha1.MachineClass) (sets.Set[string], error) {
	spec, err := Decode(class)
	return formerLabels(class).Union(sets.KeySet(tag.NewTagMap(spec.Tags))), err
}

func formerLabels(class *machinev1alpha1.MachineClass) sets.Set[string] {
	return sets.New(strings.Split(class.Annotations[annotationFormerLabels], ",")...).Delete("")
}
