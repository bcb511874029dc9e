package healthcheck

import (
	"slices"
	"time"

	extensionsworker "github.com/gardener/gardener/extensions/pkg/controller/worker"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/diagnosis"
)

const (
	// defaultDrainTimeout is that of machine-controller-manager.
	defaultDrainTimeout = 2 * time.Hour
	// deletionTime is how long a deletion may take, apart from a drain.
	deletionTime = 30 * time.Minute
)

type rollCount struct{ underWay, stuck int }

// poolRolls judges a roll by its last step and not by its length, since a large pool rolls for days.
func (s *snapshot) poolRolls() (count rollCount) {
	for i := range s.pools.Items {
		pool := &s.pools.Items[i]
		awaited := s.awaitedByRoll(pool)
		if awaited == nil {
			continue
		}
		isOverdue := s.now.Sub(s.lastStepOf(pool)) > drainTimeout(awaited)+diagnosis.CreationTimeout(awaited)
		count.underWay++
		count.stuck += oneIf(isOverdue && !s.waitsForOwner(pool) && !shoot.PhaseOf(s.shoot).IsShuttingDown())
	}
	return count
}

// awaitedByRoll returns an old Machine, or else a new one that has yet to join in a roll. It returns nil if the pool does not roll.
func (s *snapshot) awaitedByRoll(pool *machinev1alpha1.MachineDeployment) (awaited *machinev1alpha1.Machine) {
	class := pool.Spec.Template.Spec.Class.Name
	// machine-controller-manager deletes the old sets at the end of a roll.
	hasOldSet := slices.ContainsFunc(s.machineSets.Items, func(set machinev1alpha1.MachineSet) bool {
		return poolOf(&set) == pool.Name && set.Spec.Template.Spec.Class.Name != class
	})
	for i := range s.machines.Items {
		switch machine := &s.machines.Items[i]; {
		case poolOf(machine) != pool.Name || machine.DeletionTimestamp != nil:
		case machine.Spec.Class.Name != class:
			return machine
		case hasOldSet && machine.Status.CurrentStatus.Phase != machinev1alpha1.MachineRunning:
			awaited = machine
		}
	}
	return awaited
}

// lastStepOf returns when a roll began, an old Machine's deletion began, or a new one became ready. A new Machine that does not
// join is no step, because it is replaced at every creation timeout.
func (s *snapshot) lastStepOf(pool *machinev1alpha1.MachineDeployment) time.Time {
	steps := []time.Time{pool.CreationTimestamp.Time}
	for i := range s.machineSets.Items {
		if set := &s.machineSets.Items[i]; poolOf(set) == pool.Name {
			steps = append(steps, set.CreationTimestamp.Time)
		}
	}
	for i := range s.machines.Items {
		machine := &s.machines.Items[i]
		switch isNew := machine.Spec.Class.Name == pool.Spec.Template.Spec.Class.Name; {
		case poolOf(machine) != pool.Name:
		case !isNew && machine.DeletionTimestamp != nil:
			steps = append(steps, machine.DeletionTimestamp.Time)
		case isNew && machine.Status.CurrentStatus.Phase == machinev1alpha1.MachineRunning:
			steps = append(steps, machine.Status.CurrentStatus.LastUpdateTime.Time)
		}
	}
	return slices.MaxFunc(steps, time.Time.Compare)
}

// waitsForOwner holds for a pool with a held node, and for one whose owner picks the nodes to update.
func (s *snapshot) waitsForOwner(pool *machinev1alpha1.MachineDeployment) bool {
	inPlace := pool.Spec.Strategy.InPlaceUpdate
	return (inPlace != nil && inPlace.OrchestrationType == machinev1alpha1.OrchestrationTypeManual) ||
		slices.ContainsFunc(s.holds, func(hold protection.Hold) bool { return poolOf(hold.Machine) == pool.Name })
}

// firewallRolls never calls a roll with the strategy Recreate stuck. It has no old firewall, and so counts as unhealthy.
func (s *snapshot) firewallRolls() rollCount {
	if s.firewallDeployment == nil || !s.isServing() {
		return rollCount{}
	}
	var starts []time.Time
	for _, set := range s.firewallSets.Items {
		if set.DeletionTimestamp == nil {
			starts = append(starts, set.CreationTimestamp.Time)
		}
	}
	if len(starts) > 1 {
		return rollCount{underWay: 1, stuck: oneIf(s.now.Sub(slices.MaxFunc(starts, time.Time.Compare)) > standbyTime)}
	}
	anyRuns := slices.ContainsFunc(s.firewalls.Items, func(fw firewallv2.Firewall) bool {
		return fw.DeletionTimestamp == nil && fw.Status.Phase == firewallv2.FirewallPhaseRunning
	})
	return rollCount{underWay: oneIf(firewall.Recreates(s.firewallDeployment) && s.firewallDeployment.Status.ObservedRevision > 0 && !anyRuns)}
}

// stuckDeletions covers the deletion of the shoot, of a Machine and of a Firewall.
func (s *snapshot) stuckDeletions() (count int) {
	if s.isDormant() {
		return 0
	}
	for _, object := range s.resources {
		count += oneIf(s.isOverdue(object, deletionTime))
	}
	for i := range s.firewalls.Items {
		count += oneIf(s.isOverdue(&s.firewalls.Items[i], deletionTime))
	}
	for i := range s.machines.Items {
		machine := &s.machines.Items[i]
		count += oneIf(s.isOverdue(machine, drainTimeout(machine)+deletionTime) && !s.isHeld(machine))
	}
	return count
}

// awaitsMigration holds in the old seed and in the new one. No object tells when the step began, so the alert has to time it.
func (s *snapshot) awaitsMigration(object extensionsv1alpha1.Object) bool {
	last := object.GetExtensionStatus().GetLastOperation()
	if last == nil || last.State == gardencorev1beta1.LastOperationStateSucceeded {
		return false
	}
	if _, isWorker := object.(*extensionsv1alpha1.Worker); isWorker && last.Type == gardencorev1beta1.LastOperationTypeRestore {
		// The pools come back only once the new firewall serves. The restore then waits for an interrupted roll, which has its own alert.
		return s.poolRolls().underWay == 0
	}
	return last.Type == gardencorev1beta1.LastOperationTypeMigrate || last.Type == gardencorev1beta1.LastOperationTypeRestore
}

// isOverdue reports whether an object has been in deletion for longer than the given time.
func (s *snapshot) isOverdue(object metav1.Object, allowed time.Duration) bool {
	since := object.GetDeletionTimestamp()
	return since != nil && s.now.Sub(since.Time) > allowed
}

func (s *snapshot) isHeld(machine *machinev1alpha1.Machine) bool {
	return slices.ContainsFunc(s.holds, func(hold protection.Hold) bool { return hold.Machine.Name == machine.Name })
}

func drainTimeout(machine *machinev1alpha1.Machine) time.Duration {
	if configuration := machine.Spec.MachineConfiguration; configuration != nil && configuration.MachineDrainTimeout != nil {
		return configuration.MachineDrainTimeout.Duration
	}
	return defaultDrainTimeout
}

// poolOf returns the name of the MachineDeployment of a Machine or a MachineSet.
func poolOf(object metav1.Object) string {
	return object.GetLabels()[extensionsworker.LabelKeyMachineDeploymentName]
}
