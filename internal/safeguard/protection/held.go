package protection

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	clientevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Cause is the reason for which a held node would be deleted.
type Cause string

// The causes.
const (
	Roll        Cause = "roll"
	ScaleDown   Cause = "scale-down"
	PoolRemoval Cause = "pool removal"
	Hibernation Cause = "hibernation"
	Timeout     Cause = "health or creation timeout"
	// Deletion means that the Machine's deletion began before its node was protected. The driver has not freed the server.
	Deletion Cause = "deletion"
)

// Hold is a protected node whose deletion waits for consent.
type Hold struct {
	Machine *machinev1alpha1.Machine
	Pool    string
	Cause   Cause
}

// Holds are sorted by node.
type Holds []Hold

// Held returns the nodes that wait for consent. It includes all old nodes of a roll, also those that the roll has not reached.
func (s Settings) Held(ctx context.Context, seed client.Reader) (Holds, error) {
	o, err := readMachineObjects(ctx, seed, s.Namespace)
	if err != nil {
		return nil, err
	}
	return s.HeldAmong(o.deployments, o.sets, o.machines), nil
}

// HeldAmong is Held for a caller that has listed the shoot's objects.
func (s Settings) HeldAmong(deployments []machinev1alpha1.MachineDeployment, sets []machinev1alpha1.MachineSet, machines []machinev1alpha1.Machine) Holds {
	o := machineObjects{deployments: deployments, sets: sets, machines: machines}
	var holds Holds
	add := func(machine *machinev1alpha1.Machine, cause Cause) {
		if deployment := deploymentOf(machine); cause != "" && !s.allow(o.deployments, deployment) {
			holds = append(holds, Hold{Machine: machine, Pool: s.poolName(deployment), Cause: cause})
		}
	}
	for i := range o.machines {
		machine := &o.machines[i]
		switch {
		case !needsConsent(machine):
		case machine.DeletionTimestamp == nil:
			add(machine, s.causeFor(o, machine))
		case stateOf(machine) == Protected:
			add(machine, Deletion)
		}
	}
	slices.SortFunc(holds, func(a, b Hold) int { return cmp.Compare(a.Machine.Name, b.Machine.Name) })
	return holds
}

// NeedsConsent reports whether a Machine that is restored from another seed needs consent. Such a Machine has no status, so the
// caller says whether it became a node.
func (s Settings) NeedsConsent(machine *machinev1alpha1.Machine, becameNode bool) bool {
	volumes, seen := volumesOf(machine)
	return !s.allow(nil, deploymentOf(machine)) && (len(withoutConsent(volumes)) > 0 || !seen && becameNode)
}

// AnyNeedsConsent reports whether a shoot has a node that could be held.
func AnyNeedsConsent(ctx context.Context, seed client.Reader, namespace string) (bool, error) {
	machines := &machinev1alpha1.MachineList{}
	err := seed.List(ctx, machines, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(machines.Items, func(machine machinev1alpha1.Machine) bool { return needsConsent(&machine) }), err
}

func needsConsent(machine *machinev1alpha1.Machine) bool {
	state := stateOf(machine)
	return !state.allowsDeletion() && state != Queued
}

// causeFor is empty for a Machine that nothing wants to delete.
func (s Settings) causeFor(o machineObjects, machine *machinev1alpha1.Machine) Cause {
	switch {
	case v1beta1helper.HibernationIsEnabled(s.Shoot):
		return Hibernation
	case s.pool(deploymentOf(machine)) == nil:
		return PoolRemoval
	case machineutils.IsFailed(machine) && !machineutils.IsPreserved(machine):
		return Timeout
	}
	i := slices.IndexFunc(o.deployments, func(d machinev1alpha1.MachineDeployment) bool { return d.Name == deploymentOf(machine) })
	if i < 0 {
		return ""
	}
	// A set deletes its preserved Machines last, whatever their priority.
	goesBefore := func(other *machinev1alpha1.Machine) bool {
		return !machineutils.IsPreserved(other) && (machineutils.IsPreserved(machine) || !needsConsent(other))
	}
	for _, g := range o.groupsOf(&o.deployments[i]) {
		isPicked := g.excess() > 0 && machine.Annotations[machineutils.MachinePriority] == "1"
		excess := g.excess()
		// After a roll is undone, the current set stays too small until the other one has gone.
		if !g.isOutdated() && g.deployment.DeletionTimestamp == nil {
			excess = min(excess, len(g.machines)-int(g.deployment.Spec.Replicas))
		}
		switch {
		case !slices.Contains(g.machines, machine):
		case g.isReplaced():
			return Roll
		case isPicked, excess > g.count(goesBefore):
			return ScaleDown
		}
	}
	return ""
}

// ProtectedReplicas returns, for each MachineDeployment, the size below which it would have to give up a protected node.
func ProtectedReplicas(ctx context.Context, seed client.Reader, namespace string) (map[string]int32, error) {
	o, err := readMachineObjects(ctx, seed, namespace)
	replicas := map[string]int32{}
	for i := range o.deployments {
		for _, g := range o.groupsOf(&o.deployments[i]) {
			protected := g.count(func(machine *machinev1alpha1.Machine) bool { return stateOf(machine) == Protected })
			replicas[g.deployment.Name] = max(replicas[g.deployment.Name], int32(protected)) //nolint:gosec // a number of servers
		}
	}
	return replicas, err
}

func (h Hold) String() string {
	return fmt.Sprintf("%s in pool %s (%s) holds %s", h.Machine.Name, h.Pool, h.Cause, h.Volumes())
}

// Volumes names what the node holds.
func (h Hold) Volumes() string {
	volumes, _ := volumesOf(h.Machine)
	return cmp.Or(excerpt.List(withoutConsent(volumes), ", "), "volumes not checked yet")
}

// Command is what the owner runs in the shoot to let the node go.
func (h Hold) Command() string { return consentCommand(h.Machine.Name) }

// holdPhrase is in every report of held nodes.
const holdPhrase = "node(s) wait for consent"

// ReportsHolds reports whether a Shoot's status names held nodes.
func ReportsHolds(status gardencorev1beta1.ShootStatus) bool {
	return slices.ContainsFunc(status.LastErrors, func(e gardencorev1beta1.LastError) bool { return strings.Contains(e.Description, holdPhrase) }) ||
		slices.ContainsFunc(status.Conditions, func(c gardencorev1beta1.Condition) bool { return strings.Contains(c.Message, holdPhrase) })
}

// String lists the held nodes, and explains how the shoot's owner consents.
func (h Holds) String() string {
	if len(h) == 0 {
		return ""
	}
	var nodes []string
	for _, hold := range h {
		nodes = append(nodes, hold.String())
	}
	return fmt.Sprintf("%d %s, since freeing a server wipes its local volumes: %s. To let one go, run in the shoot: `%s`. "+
		"The annotation %s=true also works on a claim, a StorageClass, a pool or the Shoot",
		len(h), holdPhrase, excerpt.List(nodes, "; "), consentCommand(h[0].Machine.Name), metalv1alpha1.AnnotationAllowWipe)
}

// Record writes an event on each Machine. The recorder merges the repeats.
func (h Holds) Record(recorder clientevents.EventRecorder) {
	for _, hold := range h {
		events.For(recorder, hold.Machine).Warn(events.NodeHeld, string(hold.Cause), "Node %s. To allow the wipe, run in the shoot: %s", hold, consentCommand(hold.Machine.Name))
	}
}
