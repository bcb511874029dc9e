package machinedriver

import (
	"maps"
	"slices"
	"sync"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
)

const (
	// lateAllocationTime is how long the driver looks out for an allocation to which it got no answer.
	lateAllocationTime = 20 * time.Minute
	// nodeMemoryTime is how long the driver remembers the node of a Machine that is gone. After that, the server's age protects it.
	nodeMemoryTime = 2 * time.Hour
	// keptSettleTime is how long the same servers must have been kept before the driver looks only every keptInterval. They
	// wait for a person, which can take days, and each look reads all of the shoot's servers, Machines and Nodes.
	// The report names the command that frees a server, so it must end before that server can be wiped and allocated again.
	keptSettleTime = 15 * time.Minute
	keptInterval   = time.Minute
)

// memory holds what orphan collection knows beyond the stored objects. It does not survive a restart.
type memory struct {
	mutex      sync.Mutex
	unanswered time.Time
	// kept has been the same from keptSince to surveyed.
	kept                sets.Set[surplus.Server]
	keptSince, surveyed time.Time
	// lastSeen has the servers that have run a Node. If a Machine is removed by force, machine-controller-manager deletes its
	// Node at once. The server would then look like one that never joined.
	lastSeen map[surplus.Server]time.Time
}

func (m *memory) noteUnansweredAllocation() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.unanswered = time.Now()
}

func (m *memory) noteKept(servers []surplus.Server) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	kept := sets.New(slices.DeleteFunc(slices.Clone(servers), func(server surplus.Server) bool { return !server.IsKept() })...)
	m.surveyed = time.Now()
	// An undecided server may run a Node, which the driver must see as soon as the shoot answers.
	if !kept.Equal(m.kept) || slices.ContainsFunc(servers, func(server surplus.Server) bool { return server.Verdict == surplus.Undecided }) {
		m.kept, m.keptSince = kept, m.surveyed
	}
}

// expectsChange is true while an allocation may still arrive, or somebody may have freed a server that is reported as kept.
func (m *memory) expectsChange() bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	isDue := m.surveyed.Sub(m.keptSince) < keptSettleTime || time.Since(m.surveyed) >= keptInterval
	return len(m.kept) > 0 && isDue || time.Since(m.unanswered) < lateAllocationTime
}

func (m *memory) noteNodes(machines []machinev1alpha1.Machine) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.lastSeen == nil {
		m.lastSeen = map[surplus.Server]time.Time{}
	}
	for _, machine := range machines {
		// A Machine's conditions are those of its Node.
		if len(machine.Status.Conditions) > 0 {
			m.lastSeen[surplus.Server{ID: metal.MachineIDOf(machine.Spec.ProviderID), Name: machine.Name, Verdict: surplus.HadNode}] = time.Now()
		}
	}
	maps.DeleteFunc(m.lastSeen, func(_ surplus.Server, seen time.Time) bool { return time.Since(seen) > nodeMemoryTime })
}

func (m *memory) nodes() []surplus.Server {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Collect(maps.Keys(m.lastSeen))
}
