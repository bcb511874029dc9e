// Package surplus decides which of a shoot's servers nobody needs, and may therefore be freed without a Machine.
package surplus

import (
	"slices"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// maxAge is twice the period of orphan collection, which therefore meets a true surplus earlier. An older server may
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

// IsKept holds for a server that has no Machine and yet stays.
func (s Server) IsKept() bool {
	return s.Verdict != InUse && s.Verdict != Surplus
}

// Facts are what the verdicts rest on.
type Facts struct {
	Namespace string
	Workers   []metal.Machine
	Machines  []machinev1alpha1.Machine
	// Nodes counts only if NodesKnown is set.
	Nodes      []corev1.Node
	NodesKnown bool
	// Earlier holds what is remembered of the servers.
	Earlier []Server
	Now     time.Time
}

// Judge gives each worker its verdict.
func (f Facts) Judge() []Server {
	servers := make([]Server, 0, len(f.Workers))
	for _, worker := range f.Workers {
		servers = append(servers, Server{ID: worker.ID, Name: worker.Name, Verdict: f.verdictOn(worker)})
	}
	return servers
}

func (f Facts) verdictOn(worker metal.Machine) Verdict {
	switch {
	case slices.ContainsFunc(f.Machines, func(machine machinev1alpha1.Machine) bool {
		return machine.Name == worker.Name && (machine.Spec.ProviderID == "" || worker.Has(machine.Spec.ProviderID))
	}):
		return InUse
	case !worker.IsAllocatedFor(f.Namespace):
		return Foreign
	case !f.NodesKnown && f.hadNode(worker):
		return HasNode
	case !f.NodesKnown:
		return Undecided
	case slices.ContainsFunc(f.Nodes, func(node corev1.Node) bool { return worker.Has(node.Spec.ProviderID) }):
		return HasNode
	// metal-ccm initializes no Node while two servers have its name, so that Node has no provider ID and runs no workload.
	case f.isDuplicate(worker) && !f.hadNode(worker):
		return Surplus
	case slices.ContainsFunc(f.Nodes, func(node corev1.Node) bool { return node.Name == worker.Name }):
		return HasNode
	case f.hadNode(worker):
		return HadNode
	case f.Now.Sub(worker.Allocated) > maxAge:
		return TooOld
	default:
		return Surplus
	}
}

func (f Facts) hadNode(worker metal.Machine) bool {
	return slices.ContainsFunc(f.Earlier, func(earlier Server) bool {
		return earlier.ID == worker.ID && earlier.Name == worker.Name && (earlier.Verdict == HasNode || earlier.Verdict == HadNode)
	})
}

// isDuplicate holds if the Machine or the Node of that name stands for another server that is still allocated.
func (f Facts) isDuplicate(worker metal.Machine) bool {
	return slices.ContainsFunc(f.Workers, func(twin metal.Machine) bool {
		if twin.Name != worker.Name || twin.ID == worker.ID {
			return false
		}
		return slices.ContainsFunc(f.Machines, func(machine machinev1alpha1.Machine) bool {
			return machine.Name == twin.Name && twin.Has(machine.Spec.ProviderID)
		}) || slices.ContainsFunc(f.Nodes, func(node corev1.Node) bool { return node.Name == twin.Name && twin.Has(node.Spec.ProviderID) })
	})
}
