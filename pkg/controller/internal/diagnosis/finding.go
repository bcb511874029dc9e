// Package diagnosis explains why a node or a firewall is not ready, from what metal-api has heard of its server. The explanation
// goes into the Shoot's status, which is all that an owner without access to metal-api has.
package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

const (
	// defaultCreationTimeout is that of machine-controller-manager.
	defaultCreationTimeout = 20 * time.Minute
	// maxReasonLength bounds what a kubelet says.
	maxReasonLength = 250
)

// finding is a Machine or a Firewall that is not ready.
type finding struct {
	// symptom is a sentence with what the seed and the shoot know.
	symptom    string
	name       string
	serverID   string
	isFirewall bool
	// hasServed is set if it was ready before.
	hasServed   bool
	isPreserved bool
	// joiningSince and timeout are zero unless it is new and still has time to get ready.
	joiningSince time.Time
	timeout      time.Duration
	// ready is the Node's condition, and nil without a Node.
	ready *corev1.NodeCondition

	// Diagnose sets the remaining fields.
	server string
	cause  cause
}

func (f finding) isJoining() bool { return !f.joiningSince.IsZero() }

func (f finding) isUnreadyFor(age time.Duration) bool {
	return f.ready != nil && f.ready.Status != corev1.ConditionTrue && time.Since(f.ready.LastTransitionTime.Time) > age
}

// Findings are the Machines or Firewalls of a shoot that are not ready.
type Findings []finding

// WithoutNewerThan drops those that began to join less than the given time ago.
func (f Findings) WithoutNewerThan(age time.Duration) Findings {
	return slices.DeleteFunc(slices.Clone(f), func(one finding) bool { return one.isJoining() && time.Since(one.joiningSince) < age })
}

// OfNodes finds the Machines whose node is unhealthy or has not joined.
func OfNodes(objects []machinev1alpha1.Machine, nodes []corev1.Node) Findings {
	byName := map[string]*corev1.Node{}
	for i := range nodes {
		byName[nodes[i].Name] = &nodes[i]
	}
	return ofMachines(objects, func(machine *machinev1alpha1.Machine) (*corev1.Node, bool) { return byName[nodeName(machine)], true })
}

// OfMachines is OfNodes without the shoot. It uses the conditions that machine-controller-manager has copied from the Nodes.
func OfMachines(objects []machinev1alpha1.Machine) Findings {
	return ofMachines(objects, func(machine *machinev1alpha1.Machine) (*corev1.Node, bool) {
		if len(machine.Status.Conditions) == 0 {
			return nil, false
		}
		return &corev1.Node{Status: corev1.NodeStatus{Conditions: machine.Status.Conditions}}, true
	})
}

func ofMachines(objects []machinev1alpha1.Machine, nodeOf func(*machinev1alpha1.Machine) (node *corev1.Node, isKnown bool)) (findings Findings) {
	for i := range objects {
		machine := &objects[i]
		node, isKnown := nodeOf(machine)
		f := finding{name: machine.Name, hasServed: protection.BecameNode(machine), ready: readyCondition(node)}
		if machine.Spec.ProviderID != "" {
			f.serverID = metal.MachineIDOf(machine.Spec.ProviderID)
		}
		switch status := machine.Status.CurrentStatus; {
		case machine.DeletionTimestamp != nil:
		case status.Phase == machinev1alpha1.MachineFailed && machineutils.IsPreserved(machine):
			f.symptom, f.isPreserved = "Machine "+machine.Name+" "+machines.DescribePreserved(machine), true
		case status.Phase == machinev1alpha1.MachineUnknown && node == nil && isKnown:
			f.symptom = "Node " + nodeName(machine) + " is gone"
		case status.Phase == machinev1alpha1.MachineRunning, status.Phase == machinev1alpha1.MachineUnknown,
			status.Phase == machinev1alpha1.MachineInPlaceUpdating && f.isUnreadyFor(shoot.BootTime):
			f.symptom = describeUnhealthy(nodeName(machine), node)
		// Gardener's own messages tell why a Machine has no server.
		case f.serverID == "":
		case status.Phase == machinev1alpha1.MachineFailed, status.Phase == machinev1alpha1.MachineInPlaceUpdateFailed:
			f.symptom = "Machine " + machine.Name + " has failed"
		case status.Phase == machinev1alpha1.MachinePending:
			f.symptom, f.timeout = "Machine "+machine.Name+" has not joined", CreationTimeout(machine)
			// A Node that has registered may never have been ready.
			f.hasServed = false
			f.joiningSince = cmp.Or(status.LastUpdateTime, machine.CreationTimestamp).Time
		}
		if f.symptom != "" {
			findings = append(findings, f)
		}
	}
	return findings
}

// CreationTimeout is the time that the Machine's pool gives a new server to join.
func CreationTimeout(machine *machinev1alpha1.Machine) time.Duration {
	if configuration := machine.Spec.MachineConfiguration; configuration != nil && configuration.MachineCreationTimeout != nil {
		return configuration.MachineCreationTimeout.Duration
	}
	return defaultCreationTimeout
}

func nodeName(machine *machinev1alpha1.Machine) string {
	return cmp.Or(machine.Labels[machinev1alpha1.NodeLabelKey], machine.Name)
}

func describeUnhealthy(name string, node *corev1.Node) string {
	if node == nil {
		return ""
	}
	if err := health.CheckNode(node); err != nil {
		return fmt.Sprintf("Node %s is unhealthy: %s", name, strings.TrimRight(excerpt.Of(err.Error(), maxReasonLength), ".: "))
	}
	return ""
}

func readyCondition(node *corev1.Node) *corev1.NodeCondition {
	if node == nil {
		return nil
	}
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
		return &node.Status.Conditions[i]
	}
	return nil
}

// OfFirewalls finds the Firewalls that have a server and do not forward traffic.
func OfFirewalls(firewalls []firewallv2.Firewall) (findings Findings) {
	for _, fw := range firewalls {
		failing, _ := firewall.FailingCondition(fw.Status.Conditions)
		server := fw.Status.MachineStatus
		if fw.DeletionTimestamp != nil || firewall.IsReady(fw) || failing == firewallv2.FirewallDistanceConfigured || server == nil || server.MachineID == "" {
			continue
		}
		f := finding{symptom: "Firewall " + fw.Name + " is not ready", name: fw.Name, serverID: server.MachineID, isFirewall: true}
		provisioned := fw.Status.Conditions.Get(firewallv2.FirewallProvisioned)
		if f.hasServed = provisioned != nil && provisioned.Status == firewallv2.ConditionTrue; !f.hasServed {
			f.joiningSince, f.timeout = cmp.Or(server.AllocationTimestamp, fw.CreationTimestamp).Time, defaultCreationTimeout
		}
		findings = append(findings, f)
	}
	return findings
}
