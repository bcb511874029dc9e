package faults_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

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
	// before and after are gardenlet's part, which no fault strikes.
	before, after tasks
	work          func(*life, context.Context) error
	// changes are all that the step may allocate and free, however often it is tried, and leaves is what remains.
	changes changes
	leaves  holdings
}

type tasks []func(*life, context.Context) error

// lifecycle is a shoot's life in gardenlet's order.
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
		{name: stepName{creation, infrastructure}, before: tasks{(*life).beginCreation, (*life).deployInfrastructure},
			work: (*life).reconcileInfrastructure, after: tasks{(*life).noteNodeCIDR},
			changes: changes{metalsim.AllocateNetwork: 1}, leaves: prepared},
		{name: stepName{creation, controlPlane}, before: tasks{(*life).deployControlPlane}, work: (*life).reconcileControlPlane, leaves: prepared},
		{name: stepName{creation, worker}, before: tasks{(*life).deployMachineManager, (*life).deployWorker}, work: (*life).reconcileWorker,
			changes: changes{metalsim.AllocateFirewall: 1, metalsim.AllocateMachine: 2}, leaves: created},

		{name: stepName{update, infrastructure}, before: tasks{(*life).beginUpdate, (*life).deployInfrastructure},
			work: (*life).reconcileInfrastructure, leaves: updating},
		{name: stepName{update, controlPlane}, before: tasks{(*life).deployControlPlane}, work: (*life).reconcileControlPlane, leaves: updating},
		{name: stepName{update, worker}, before: tasks{(*life).leakClassSecret, (*life).beginCARotation, (*life).deployWorker},
			work: (*life).reconcileWorker, after: tasks{(*life).endCARotation},
			changes: changes{metalsim.AllocateFirewall: 1, metalsim.AllocateMachine: 2, metalsim.FreeMachine: 2}, leaves: updated},

		{name: stepName{migration, worker}, before: tasks{(*life).beginMigration, (*life).holdClassSecret, (*life).extendTimeouts}, work: (*life).migrateWorker,
			after: tasks{(*life).persistState, (*life).dropMachineObjects}, leaves: updated},
		{name: stepName{migration, controlPlane}, work: (*life).migrateControlPlane, leaves: updated},
		{name: stepName{migration, infrastructure}, work: (*life).migrateInfrastructure, after: tasks{(*life).expectSeedVacated}, leaves: updated},

		{name: stepName{restoration, infrastructure}, before: tasks{(*life).beginRestoration, (*life).deployInfrastructure},
			work: (*life).restoreInfrastructure, leaves: updated},
		{name: stepName{restoration, controlPlane}, before: tasks{(*life).deployControlPlane}, work: (*life).restoreControlPlane, leaves: updated},
		{name: stepName{restoration, worker}, before: tasks{(*life).deployMachineManager, (*life).deployWorker}, work: (*life).restoreWorker,
			after: tasks{(*life).expectNoExtendedTimeout}, changes: changes{metalsim.AllocateFirewall: 1, metalsim.FreeMachine: 1}, leaves: updated},

		{name: stepName{deletion, controlPlane + " (reconcile)"}, before: tasks{(*life).beginDeletion}, work: (*life).reconcileControlPlane, leaves: updated},
		{name: stepName{deletion, worker}, before: tasks{(*life).requestWorkerDeletion}, work: (*life).deleteWorker,
			changes: changes{metalsim.FreeMachine: 4}, leaves: emptied},
		{name: stepName{deletion, controlPlane}, work: (*life).deleteControlPlane, leaves: emptied},
		{name: stepName{deletion, infrastructure}, work: (*life).deleteInfrastructure, after: tasks{(*life).expectSeedVacated, (*life).expectMetalVacated},
			changes: changes{metalsim.FreeIP: 1, metalsim.FreeNetwork: 1}},
	}
}
