package protection

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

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
