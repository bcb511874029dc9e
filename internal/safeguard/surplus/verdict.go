// Package surplus decides which of a shoot's servers nobody needs, and may therefore be freed without a Machine.
package surplus

import (
	"slices"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// maxAge is twice the period of orphan collection, so a surplus server is found before it reaches this age. An older server may
// have lost both its Machine and its Node, as when two etcds are restored from backups.
const maxAge = time.Hour

// Verdict says why a server stays, or that it may go. The reasons for keeping one are stored.
type Verdict string

// The verdicts.
const (
	// InUse is the server of a Machine.
	InUse Verdict = "InUse"
	// Surplus is a duplicate of another server, or never became a node.
	Surplus Verdict = "Surplus"
	// HasNode runs a Node, but no Machine stands for it.
	HasNode Verdict = "HasNode"
	// HadNode ran a Node that is gone.
	HadNode Verdict = "HadNode"
	// TooOld has been allocated for so long that it may have run a Node.
	TooOld Verdict = "TooOld"
	// Foreign has the shoot's tag, which metal-ccm gives to the server of any Node, but no driver allocated it for this shoot.
	Foreign Verdict = "Foreign"
	// Undecided has no Machine, and the shoot could not be asked for its Nodes.
	Undecided Verdict = "Undecided"
)

// Server is a worker in metal-api that has the shoot's tag.
type Server struct {
	ID      string  `json:"id"`
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
}

// IsKept reports whether the server has no Machine and must stay allocated nevertheless.
func (s Server) IsKept() bool {
	return s.Verdict != InUse && s.Verdict != Surplus
}

// IsServerOf reports whether a worker is a Machine's server. A Machine gets its provider ID only after the allocation.
func IsServerOf(machine *machinev1alpha1.Machine, worker metal.Machine) bool {
	return machine.Name == worker.Name && (machine.Spec.ProviderID == "" || worker.HasProviderID(machine.Spec.ProviderID))
}

// observation is the state of metal-api, the seed and the shoot from which the verdicts follow.
type observation struct {
	Namespace string
	Workers   []metal.Machine
	Machines  []machinev1alpha1.Machine
	// Nodes counts only if NodesKnown is set.
	Nodes      []corev1.Node
	NodesKnown bool
	// Earlier holds the verdicts of earlier runs.
	Earlier []Server
	Now     time.Time
}

func (o observation) verdicts() []Server {
	servers := make([]Server, 0, len(o.Workers))
	for _, worker := range o.Workers {
		servers = append(servers, Server{ID: worker.ID, Name: worker.Name, Verdict: o.verdictOn(worker)})
	}
	return servers
}

func (o observation) verdictOn(worker metal.Machine) Verdict {
	switch {
	case slices.ContainsFunc(o.Machines, func(machine machinev1alpha1.Machine) bool { return IsServerOf(&machine, worker) }):
		return InUse
	case !worker.IsAllocatedFor(o.Namespace):
		return Foreign
	case !o.NodesKnown && o.hadNode(worker):
		return HasNode
	case !o.NodesKnown:
		return Undecided
	case slices.ContainsFunc(o.Nodes, func(node corev1.Node) bool { return worker.HasProviderID(node.Spec.ProviderID) }):
		return HasNode
	// metal-ccm initializes no Node while two servers have its name, so that Node has no provider ID and runs no workload.
	case o.isDuplicate(worker) && !o.hadNode(worker):
		return Surplus
	case slices.ContainsFunc(o.Nodes, func(node corev1.Node) bool { return node.Name == worker.Name }):
		return HasNode
	case o.hadNode(worker):
		return HadNode
	case o.Now.Sub(worker.Allocated) > maxAge:
		return TooOld
	default:
		return Surplus
	}
}

func (o observation) hadNode(worker metal.Machine) bool {
	return slices.ContainsFunc(o.Earlier, func(earlier Server) bool {
		return earlier.ID == worker.ID && earlier.Name == worker.Name && (earlier.Verdict == HasNode || earlier.Verdict == HadNode)
	})
}

// isDuplicate reports whether the Machine or the Node with the worker's name refers to another allocated server.
func (o observation) isDuplicate(worker metal.Machine) bool {
	return slices.ContainsFunc(o.Workers, func(other metal.Machine) bool {
		if other.Name != worker.Name || other.ID == worker.ID {
			return false
		}
		return slices.ContainsFunc(o.Machines, func(machine machinev1alpha1.Machine) bool {
			return machine.Name == other.Name && other.HasProviderID(machine.Spec.ProviderID)
		}) || slices.ContainsFunc(o.Nodes, func(node corev1.Node) bool {
			return node.Name == other.Name && other.HasProviderID(node.Spec.ProviderID)
		})
	})
}
