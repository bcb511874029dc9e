package protection

import (
	"context"
	"maps"
	"slices"

	"github.com/gardener/machine-controller-manager/pkg/controller/autoscaler"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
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
			// machine-controller-manager no longer updates this Node. The pool's withdrawn consent would hide the owner's own.
			if m.inDeletion && hasPoolConsent(before) {
				delete(after.Annotations, metalv1alpha1.AnnotationAllowWipe)
				delete(after.Annotations, machineutils.LastAppliedALTAnnotation)
			}
		}
		annotate(&after.ObjectMeta, AnnotationState, string(state))
		annotate(&after.ObjectMeta, annotationProtectedBy, claims)
		// machine-controller-manager relies on our annotation if that was there when the preservation began.
		if m := d.marks[before.Name]; state == Protected || m == nil || !m.isPreserved {
			disableScaleDown(&after.ObjectMeta, state == Protected)
		}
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

// rollTaint is the key of the taint that machine-controller-manager puts on the old nodes of a roll, and of the annotation by
// which their set remembers that.
const rollTaint = "deployment.machine.sapcloud.io/prefer-no-schedule"

func isRollTaint(taint corev1.Taint) bool { return taint.Key == rollTaint }

// staleTaints names the nodes that still have the taint of a roll which was undone. machine-controller-manager tries to remove
// the taint only once and gives up at a conflict, and the guard writes the same Node at that moment.
func (g Guard) staleTaints(ctx context.Context, cached machineObjects, nodes []corev1.Node) (sets.Set[string], error) {
	if len(cached.staleTaints(nodes)) == 0 {
		return nil, nil
	}
	// The cache may not show a new roll yet.
	live, err := readMachineObjects(ctx, g.Seed.Live, g.Namespace)
	return live.staleTaints(nodes), err
}

func (o machineObjects) staleTaints(nodes []corev1.Node) sets.Set[string] {
	tainted, stale := sets.New[string](), sets.New[string]()
	for _, node := range nodes {
		if slices.ContainsFunc(node.Spec.Taints, isRollTaint) {
			tainted.Insert(node.Name)
		}
	}
	for i := range o.deployments {
		for _, g := range o.groupsOf(&o.deployments[i]) {
			for _, machine := range g.machines {
				if tainted.Has(machine.Name) && !g.isOutdated() && !metav1.HasAnnotation(g.set.ObjectMeta, rollTaint) {
					stale.Insert(machine.Name)
				}
			}
		}
	}
	return stale
}
