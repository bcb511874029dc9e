package protection

import (
	"maps"
	"slices"

	"github.com/gardener/machine-controller-manager/pkg/controller/autoscaler"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// annotationProtectedBy names the claims that protect a Node, for its owner and for the policy's message.
	annotationProtectedBy = metalv1alpha1.GroupName + "/protected-by"
	// annotationDisabledScaleDown distinguishes our annotation for cluster-autoscaler from the owner's.
	annotationDisabledScaleDown = metalv1alpha1.GroupName + "/disabled-scale-down"
)

func (d desiredMarks) nodeChanges(nodes []corev1.Node, staleTaints sets.Set[string]) []change {
	var changes []change
	for i := range nodes {
		before, after := &nodes[i], nodes[i].DeepCopy()
		// Deleting a Node without a Machine frees nothing.
		state, claims := Unprotected, ""
		if m := d.marks[before.Name]; m != nil && m.state == Unseen {
			continue
		} else if m != nil && m.state == Protected {
			state, claims = Protected, excerpt.List(withoutConsent(m.volumes), ", ")
		}
		annotate(&after.ObjectMeta, AnnotationState, string(state))
		annotate(&after.ObjectMeta, annotationProtectedBy, claims)
		disableScaleDown(&after.ObjectMeta, state == Protected)
		if staleTaints.Has(before.Name) {
			after.Spec.Taints = slices.DeleteFunc(after.Spec.Taints, isRollTaint)
		}
		if staleTaints.Has(before.Name) || !maps.Equal(before.Annotations, after.Annotations) {
			changes = append(changes, change{before, after})
		}
	}
	return changes
}

// disableScaleDown keeps cluster-autoscaler away, which drains a node by itself before it asks for the deletion.
func disableScaleDown(node *metav1.ObjectMeta, disable bool) {
	const key = autoscaler.ClusterAutoscalerScaleDownDisabledAnnotationKey
	switch {
	case disable && node.Annotations[key] != "true":
		annotate(node, key, "true")
		annotate(node, annotationDisabledScaleDown, "true")
	case !disable && metav1.HasAnnotation(*node, annotationDisabledScaleDown):
		annotate(node, annotationDisabledScaleDown, "")
		// During a roll, machine-controller-manager sets the annotation too, and removes it afterwards.
		if !metav1.HasAnnotation(*node, autoscaler.ClusterAutoscalerScaleDownDisabledAnnotationByMCMKey) {
			annotate(node, key, "")
		}
	}
}
