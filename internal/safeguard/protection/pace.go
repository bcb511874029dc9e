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
	// stepsBack lets a healthy Machine of the set go in place of this one, which is unavailable and cannot.
	stepsBack bool
}

// priority leaves an unavailable Machine in front. A roll counts on its set to delete that one, and would otherwise
// lose a healthy node beyond maxUnavailable.
func (m *mark) priority(machine *machinev1alpha1.Machine) string {
	switch {
	case len(m.volumes) == 0, !isAvailable(machine) && (m.state.mayGo() || !m.stepsBack):
		return priorityDefault
	case m.state.mayGo():
		return priorityConsented
	default:
		return priorityProtected
	}
}

// pace queues the consents that a pool cannot afford yet. A roll has checked maxUnavailable when it shrank the old set,
// but a refused deletion is carried out at any later time, and those of several sets together.
func pace(groups []group, marks map[string]*mark) {
	if len(groups) == 0 {
		return
	}
	isGoing := func(machine *machinev1alpha1.Machine) bool {
		return marks[machine.Name].state.mayGo() && (stateOf(machine).mayGo() || !isAvailable(machine))
	}
	spare := -minAvailable(groups[0].deployment)
	for _, g := range groups {
		spare += g.count(isAvailable)
	}
	for _, g := range groups {
		for _, machine := range g.machines {
			marks[machine.Name].stepsBack = g.surplus() > 0 && (!g.isReplaced() || g.surplus() <= spare)
		}
	}
	for _, g := range groups {
		spare -= min(g.surplus(), g.count(func(machine *machinev1alpha1.Machine) bool { return isGoing(machine) && isAvailable(machine) }))
	}

	for _, g := range groups {
		open := g.surplus() - g.count(isGoing)
		if open <= 0 || !g.isReplaced() || g.deployment.DeletionTimestamp != nil {
			continue
		}
		next := g.where(func(machine *machinev1alpha1.Machine) bool {
			return marks[machine.Name].state.mayGo() && !isGoing(machine)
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
