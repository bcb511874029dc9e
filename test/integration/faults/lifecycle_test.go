package faults_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

type operation string

const (
	creation    operation = "create"
	update      operation = "update"
	migration   operation = "migrate"
	restoration operation = "restore"
	deletion    operation = "delete"
)

func operations() []operation {
	return []operation{creation, update, migration, restoration, deletion}
}

type stepName struct {
	operation operation
	subject   string
}

func (n stepName) String() string { return string(n.operation) + " " + n.subject }

// changes counts the allocations and frees that metal-api has carried out, by anyone.
type changes map[metalsim.Operation]int

// step is one piece of work that Gardener retries until it succeeds.
type step struct {
	name stepName
	// before and after are gardenlet's part, which gets no faults.
	before, after tasks
	work          func(*scenario, context.Context) error
	// changes are all that the step may allocate and free, however often it is tried, and leaves is what the shoot holds afterwards.
	changes changes
	leaves  holdings
}

type tasks []func(*scenario, context.Context) error

// lifecycle lists the steps from a shoot's creation to its deletion, in gardenlet's order.
func lifecycle() []step {
	const (
		infrastructure = extensionsv1alpha1.InfrastructureResource
		controlPlane   = extensionsv1alpha1.ControlPlaneResource
		worker         = extensionsv1alpha1.WorkerResource
	)
	var (
		oldEgress, newEgress = []string{keptEgressIP, oldEgressIP}, []string{keptEgressIP, newEgressIP}

		prepared = holdings{Networks: 1, EgressIPs: oldEgress, ServiceIPs: 3}
		created  = holdings{Networks: 1, EgressIPs: oldEgress, ServiceIPs: 3, Workers: 2, Firewalls: 1}
		updating = holdings{Networks: 1, EgressIPs: newEgress, ServiceIPs: 3, Workers: 2, Firewalls: 1}
		updated  = holdings{Networks: 1, EgressIPs: newEgress, ServiceIPs: 3, Workers: 3, Firewalls: 1}
		emptied  = holdings{Networks: 1, EgressIPs: newEgress, ServiceIPs: 3}
	)
	return []step{
		{name: stepName{creation, infrastructure}, before: tasks{(*scenario).beginCreation, (*scenario).DeployInfrastructure},
			work: (*scenario).reconcileInfrastructure, after: tasks{(*scenario).CopyNodeCIDR},
			changes: changes{metalsim.AllocateNetwork: 1}, leaves: prepared},
		{name: stepName{creation, controlPlane}, before: tasks{(*scenario).DeployControlPlane}, work: (*scenario).reconcileControlPlane, leaves: prepared},
		{name: stepName{creation, worker}, before: tasks{(*scenario).DeployMachineControllerManager, (*scenario).DeployWorker, (*scenario).scheduleOrphanCollection}, work: (*scenario).reconcileWorker,
			changes: changes{metalsim.AllocateFirewall: 1, metalsim.AllocateMachine: 2}, leaves: created},

		{name: stepName{update, infrastructure}, before: tasks{(*scenario).beginUpdate, (*scenario).DeployInfrastructure},
			work: (*scenario).reconcileInfrastructure, leaves: updating},
		{name: stepName{update, controlPlane}, before: tasks{(*scenario).DeployControlPlane}, work: (*scenario).reconcileControlPlane, leaves: updating},
		{name: stepName{update, worker}, before: tasks{(*scenario).leakClassSecret, (*scenario).BeginCARotation, (*scenario).DeployWorker, (*scenario).scheduleOrphanCollection},
			work: (*scenario).reconcileWorker, after: tasks{(*scenario).EndCARotation},
			changes: changes{metalsim.AllocateFirewall: 1, metalsim.AllocateMachine: 2, metalsim.FreeMachine: 2}, leaves: updated},
		{name: stepName{update, "tags"}, before: tasks{(*scenario).passLabelsToMachines}, work: (*scenario).syncLabels, after: tasks{(*scenario).expectUpdatedTags}, leaves: updated},
		{name: stepName{update, "power cycles"}, before: tasks{setMachinePhases(machinev1alpha1.MachineRunning), (*scenario).loseNode}, work: (*scenario).cyclePower,
			after: tasks{(*scenario).expectTwoCyclesAtMost, (*scenario).expectCyclesCounted, setMachinePhases("")}, leaves: updated},

		{name: stepName{migration, worker}, before: tasks{(*scenario).beginMigration, (*scenario).holdClassSecret, (*scenario).extendTimeouts}, work: (*scenario).migrateWorker,
			after: tasks{(*scenario).PersistState, (*scenario).DropMachineObjects}, leaves: updated},
		{name: stepName{migration, controlPlane}, work: (*scenario).migrateControlPlane, leaves: updated},
		{name: stepName{migration, infrastructure}, work: (*scenario).migrateInfrastructure, after: tasks{(*scenario).expectNothingInSeed}, leaves: updated},

		{name: stepName{restoration, infrastructure}, before: tasks{(*scenario).beginRestoration, (*scenario).DeployInfrastructure},
			work: (*scenario).restoreInfrastructure, leaves: updated},
		{name: stepName{restoration, controlPlane}, before: tasks{(*scenario).DeployControlPlane}, work: (*scenario).restoreControlPlane, leaves: updated},
		{name: stepName{restoration, worker}, before: tasks{(*scenario).DeployMachineControllerManager, (*scenario).DeployWorker, (*scenario).scheduleOrphanCollection}, work: (*scenario).restoreWorker,
			after: tasks{(*scenario).expectCyclesCounted, (*scenario).expectNoExtendedTimeout}, changes: changes{metalsim.AllocateFirewall: 1, metalsim.FreeMachine: 1}, leaves: updated},

		{name: stepName{deletion, controlPlane + " (reconcile)"}, before: tasks{(*scenario).BeginDeletion}, work: (*scenario).reconcileControlPlane, leaves: updated},
		{name: stepName{deletion, worker}, before: tasks{(*scenario).RequestWorkerDeletion, (*scenario).scheduleOrphanCollection}, work: (*scenario).deleteWorker,
			changes: changes{metalsim.FreeMachine: 4}, leaves: emptied},
		{name: stepName{deletion, controlPlane}, work: (*scenario).deleteControlPlane, leaves: emptied},
		{name: stepName{deletion, infrastructure}, work: (*scenario).deleteInfrastructure, after: tasks{(*scenario).expectNothingInSeed, (*scenario).expectNothingInMetal},
			changes: changes{metalsim.FreeIP: 1, metalsim.FreeNetwork: 1}},
	}
}
