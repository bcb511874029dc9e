package protection

import (
	"cmp"
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A set deletes the Machine with the lowest priority first, and among equals the least healthy.
const (
	priorityDefault   = "3"
	priorityConsented = "4"
	priorityProtected = "5"
)

// mark is what the guard wants on one Machine.
type mark struct {
	state State
	// volumes is nil as long as the shoot has not been seen.
	volumes []volume
	// mayBeSkipped lets the set delete a healthy Machine instead of this one, if this one is unavailable and protected.
	mayBeSkipped bool
	inDeletion   bool
	isPreserved  bool
}

// priority keeps an unavailable Machine first in line for deletion. A roll expects its set to delete that Machine, and would
// otherwise lose a healthy node beyond maxUnavailable.
func (m *mark) priority(machine *machinev1alpha1.Machine) string {
	switch {
	case len(m.volumes) == 0, !isAvailable(machine) && (m.state.allowsDeletion() || !m.mayBeSkipped):
		return priorityDefault
	case m.state.allowsDeletion():
		return priorityConsented
	default:
		return priorityProtected
	}
}

// pace marks Machines with consent as Queued while their deletion would exceed the pool's maxUnavailable. A roll checks that
// limit when it shrinks the old set. But a refused deletion happens at any later time, possibly in several sets at once.
func pace(groups []group, marks map[string]*mark) {
	if len(groups) == 0 {
		return
	}
	mayBeDeletedNow := func(machine *machinev1alpha1.Machine) bool {
		return marks[machine.Name].state.allowsDeletion() && (stateOf(machine).allowsDeletion() || !isAvailable(machine))
	}
	spare := -minAvailable(groups[0].deployment)
	for _, g := range groups {
		spare += g.count(isAvailable)
	}
	for _, g := range groups {
		for _, machine := range g.machines {
			marks[machine.Name].mayBeSkipped = g.excess() > 0 && (!g.isReplaced() || g.excess() <= spare)
		}
	}
	for _, g := range groups {
		spare -= min(g.excess(), g.count(func(machine *machinev1alpha1.Machine) bool { return mayBeDeletedNow(machine) && isAvailable(machine) }))
	}

	for _, g := range groups {
		open := g.excess() - g.count(mayBeDeletedNow)
		if open <= 0 || !g.isReplaced() || g.deployment.DeletionTimestamp != nil {
			continue
		}
		next := g.where(func(machine *machinev1alpha1.Machine) bool {
			return marks[machine.Name].state.allowsDeletion() && !mayBeDeletedNow(machine)
		})
		slices.SortFunc(next, func(a, b *machinev1alpha1.Machine) int {
			return cmp.Or(cmp.Compare(len(marks[a.Name].volumes), len(marks[b.Name].volumes)), cmp.Compare(a.Name, b.Name))
		})
		if open > spare {
			for _, machine := range next[min(max(spare, 0), len(next)):] {
				marks[machine.Name].state = Queued
			}
		}
		spare -= min(open, len(next), max(spare, 0))
	}
}

// minAvailable rounds as machine-controller-manager does. The API server has checked the values.
func minAvailable(deployment *machinev1alpha1.MachineDeployment) int {
	replicas, rolling := int(deployment.Spec.Replicas), deployment.Spec.Strategy.RollingUpdate
	if rolling == nil {
		return 0
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, replicas, true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return max(0, replicas-unavailable)
}
