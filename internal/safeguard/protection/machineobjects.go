package protection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// machineObjects are a shoot's objects of machine-controller-manager.
type machineObjects struct {
	deployments []machinev1alpha1.MachineDeployment
	sets        []machinev1alpha1.MachineSet
	machines    []machinev1alpha1.Machine
}

func readMachineObjects(ctx context.Context, seed client.Reader, namespace string) (machineObjects, error) {
	deployments, sets, machines := &machinev1alpha1.MachineDeploymentList{}, &machinev1alpha1.MachineSetList{}, &machinev1alpha1.MachineList{}
	in := client.InNamespace(namespace)
	if err := errors.Join(seed.List(ctx, deployments, in), seed.List(ctx, sets, in), seed.List(ctx, machines, in)); err != nil {
		return machineObjects{}, fmt.Errorf("listing the machine objects: %w", err)
	}
	return machineObjects{deployments: deployments.Items, sets: sets.Items, machines: machines.Items}, nil
}

// group is a MachineSet with its deployment and those of its Machines that are not in deletion.
type group struct {
	deployment *machinev1alpha1.MachineDeployment
	set        *machinev1alpha1.MachineSet
	machines   []*machinev1alpha1.Machine
}

func (o machineObjects) groupsOf(deployment *machinev1alpha1.MachineDeployment) []group {
	var groups []group
	for i := range o.sets {
		g := group{deployment: deployment, set: &o.sets[i]}
		if deploymentOf(g.set) != deployment.Name {
			continue
		}
		for j := range o.machines {
			if machine := &o.machines[j]; machine.DeletionTimestamp == nil && metav1.IsControlledBy(machine, g.set) {
				g.machines = append(g.machines, machine)
			}
		}
		groups = append(groups, g)
	}
	return groups
}

func deploymentOf(object metav1.Object) string {
	return object.GetLabels()[worker.LabelKeyMachineDeploymentName]
}

// isOutdated compares the templates, since the revisions change only after machine-controller-manager has seen an edit.
func (g group) isOutdated() bool {
	has, wanted := g.set.Spec.Template, g.deployment.Spec.Template
	return has.Spec.Class.Name != wanted.Spec.Class.Name || !maps.Equal(has.Annotations, wanted.Annotations)
}

// isReplaced reports whether the set is an old one of a roll.
func (g group) isReplaced() bool {
	return g.isOutdated() && g.deployment.Spec.Strategy.Type != machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType
}

// excess returns how many Machines the set must delete. It heeds the deployment's replicas too, since the set may lag behind.
func (g group) excess() int {
	if g.set.DeletionTimestamp != nil || g.deployment.DeletionTimestamp != nil {
		return len(g.machines)
	}
	// A Machine that was updated in place joins its new set before that has grown.
	settled := g.count(func(machine *machinev1alpha1.Machine) bool {
		return machine.Labels[machinev1alpha1.LabelKeyNodeUpdateResult] != machinev1alpha1.LabelValueNodeUpdateSuccessful
	})
	return max(0, settled-int(min(g.set.Spec.Replicas, g.deployment.Spec.Replicas)))
}

func (g group) count(counts func(*machinev1alpha1.Machine) bool) int {
	return len(g.where(counts))
}

func (g group) where(keep func(*machinev1alpha1.Machine) bool) []*machinev1alpha1.Machine {
	return slices.DeleteFunc(slices.Clone(g.machines), func(machine *machinev1alpha1.Machine) bool { return !keep(machine) })
}

func isAvailable(machine *machinev1alpha1.Machine) bool {
	return machine.Status.CurrentStatus.Phase == machinev1alpha1.MachineRunning
}
