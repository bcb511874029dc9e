package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
)

func (v *view) judgeNodes() {
	held := v.judgeHolds()
	v.judgeRolls()
	unclaimed := v.ownServers(metal.Machine.IsWorkerOf)
	slices.SortFunc(v.machines, func(a, b machinev1alpha1.Machine) int { return cmp.Compare(a.Name, b.Name) })
	for i := range v.machines {
		machine := &v.machines[i]
		node := Node{Machine: machine.Name, Pool: v.poolOf(machine), Phase: string(machine.Status.CurrentStatus.Phase), ProtectedVolumes: protection.ProtectedVolumes(machine)}
		if protection.BecameNode(machine) {
			node.Name = cmp.Or(machine.Labels[machinev1alpha1.NodeLabelKey], machine.Name)
			node.Ready = checkNode(machine) == nil
		}
		id := ""
		if machine.Spec.ProviderID != "" {
			id = metal.MachineIDOf(machine.Spec.ProviderID)
		}
		node.Server = v.claim(&unclaimed, id, func(server metal.Machine) bool { return surplus.IsServerOf(machine, server) })
		v.Nodes = append(v.Nodes, node)

		if machine.DeletionTimestamp == nil {
			v.judgeServer("Machine "+machine.Name, node.Server)
			v.judgeMachine(machine, node)
		} else if !slices.Contains(held, machine.Name) {
			v.judgeMachineInDeletion(machine)
		}
	}
	for _, server := range unclaimed {
		v.Nodes = append(v.Nodes, Node{Server: v.describe(server)})
		v.judgeServerWithoutMachine(server)
	}
}

// checkNode judges the Node's conditions, which machine-controller-manager copies to its Machine.
func checkNode(machine *machinev1alpha1.Machine) error {
	// A restored Machine has only its phase at first.
	if len(machine.Status.Conditions) == 0 && machine.Status.CurrentStatus.Phase == machinev1alpha1.MachineRunning {
		return nil
	}
	return health.CheckNode(&corev1.Node{Status: corev1.NodeStatus{Conditions: machine.Status.Conditions}})
}

func (v *view) judgeMachine(machine *machinev1alpha1.Machine, node Node) {
	subject, last := "Machine "+machine.Name, machine.Status.LastOperation
	waiter := subject
	if v.outdatedIn(node.Pool) > 0 {
		waiter += " in the roll of pool " + node.Pool
	}
	switch phase := machine.Status.CurrentStatus.Phase; {
	case node.Server == nil && v.blockOnShortage(waiter, v.sizeOf(node.Pool), last.Description):
	case phase == machinev1alpha1.MachineFailed && machineutils.IsPreserved(machine):
		v.trouble(subject, "%s", machines.DescribePreserved(machine))
	case phase == machinev1alpha1.MachineFailed, phase == machinev1alpha1.MachineCrashLoopBackOff, phase == machinev1alpha1.MachineInPlaceUpdateFailed:
		v.trouble(subject, "has failed: %s", last.Description)
	case node.Server == nil:
		v.wait(waiter, "its server to be allocated")
	case phase == machinev1alpha1.MachineUnknown && node.Ready:
		v.trouble("node "+node.Name, "is unhealthy: %s", last.Description)
	case node.Ready, node.Name == "" && node.Server.Allocation == Missing:
	case phase == machinev1alpha1.MachineRunning, phase == machinev1alpha1.MachineUnknown:
		v.trouble("node "+node.Name, "is unhealthy: %s", checkNode(machine))
	case node.Name != "":
		v.wait(waiter, "its node to get ready")
	case node.Server.Health != nil && node.Server.Health.LastEvent.Name != metal.EventPhonedHome:
		v.wait(waiter, "server %s to be installed; its last event is %s", node.Server.ID, node.Server.Health.LastEvent.Name)
	default:
		v.wait(waiter, "server %s to join the shoot", node.Server.ID)
	}
}

func (v *view) judgeMachineInDeletion(machine *machinev1alpha1.Machine) {
	subject, last := "the deletion of Machine "+machine.Name, machine.Status.LastOperation
	switch {
	case metal.Mentions(last.Description, metal.Locked):
		v.block(subject, "its server to be unlocked in metal-api")
	case last.Type == machinev1alpha1.MachineOperationDelete && last.State == machinev1alpha1.MachineStateFailed:
		v.trouble(subject, "has failed, and is tried again: %s", last.Description)
	case last.Type == machinev1alpha1.MachineOperationDelete:
		v.wait(subject, "its drain and its server's release: %s", last.Description)
	default:
		v.wait(subject, "machine-controller-manager to take it up")
	}
}

func (v *view) judgeServerWithoutMachine(server metal.Machine) {
	if v.mayLackObject(server, kindMachines) {
		return
	}
	subject, kept := fmt.Sprintf("server %s (%s)", server.ID, server.Name), surplus.KeptOn(v.deployments)
	if i := slices.IndexFunc(kept, func(k surplus.Server) bool { return k.ID == server.ID && k.Name == server.Name }); i >= 0 {
		v.trouble(subject, "%s", kept[i].Explanation())
	} else {
		v.trouble(subject, "has no Machine, and orphan collection has neither freed it nor said why it stays")
	}
}

// judgeHolds returns the names of the Machines that wait for consent.
func (v *view) judgeHolds() (held []string) {
	if v.manifest == nil {
		return nil
	}
	// Where the operator has turned the protection off, the Machines' marks say so.
	for _, hold := range (protection.Settings{Shoot: v.manifest, Namespace: v.Namespace}).HeldAmong(v.deployments, v.sets, v.machines) {
		v.block(fmt.Sprintf("the %s of node %s", hold.Cause, hold.Machine.Name), "consent to wipe %s; to give it, run in the shoot: %s", hold.Volumes(), hold.Command())
		held = append(held, hold.Machine.Name)
	}
	return held
}

func (v *view) judgeRolls() {
	for i := range v.deployments {
		pool := v.poolNamed(v.deployments[i].Name)
		if outdated := v.outdatedIn(pool); outdated > 0 && v.Phase != Deleting {
			v.wait("the roll of pool "+pool, "the renewal of %s", output.Count(outdated, "more node"))
		}
	}
}

// outdatedIn counts the Machines of a pool whose class is no longer the wanted one.
func (v *view) outdatedIn(pool string) (outdated int) {
	i := slices.IndexFunc(v.deployments, func(d machinev1alpha1.MachineDeployment) bool { return v.poolNamed(d.Name) == pool })
	for j := range v.machines {
		if machine := &v.machines[j]; i >= 0 && v.poolOf(machine) == pool && machine.Spec.Class.Name != v.deployments[i].Spec.Template.Spec.Class.Name {
			outdated++
		}
	}
	return outdated
}

func (v *view) poolOf(machine *machinev1alpha1.Machine) string {
	return v.poolNamed(machine.Labels[worker.LabelKeyMachineDeploymentName])
}

func (v *view) poolNamed(deployment string) string {
	return strings.TrimPrefix(strings.TrimPrefix(deployment, v.Namespace), "-")
}

// sizeOf returns the size that a pool asks for now, or nothing for a pool that was removed.
func (v *view) sizeOf(pool string) string {
	if v.worker == nil {
		return ""
	}
	if i := slices.IndexFunc(v.worker.Spec.Pools, func(p extensionsv1alpha1.WorkerPool) bool { return p.Name == pool }); i >= 0 {
		return v.worker.Spec.Pools[i].MachineType
	}
	return ""
}
