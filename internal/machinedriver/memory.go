package machinedriver

import (
	"maps"
	"slices"
	"sync"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
)

const (
	// lateAllocationTime is how long the driver looks out for an allocation to which it got no answer.
	lateAllocationTime = 20 * time.Minute
	// nodeMemoryTime is how long the driver remembers the node of a Machine that is gone. After that, the server's age protects it.
	nodeMemoryTime = 2 * time.Hour
)

// memory holds what orphan collection knows beyond the stored objects. It does not survive a restart.
type memory struct {
	mutex      sync.Mutex
	unanswered time.Time
	keepsSome  bool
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
	m.keepsSome = slices.ContainsFunc(servers, surplus.Server.IsKept)
}

// expectsChange is true while an allocation may still arrive, or somebody may free a server that is reported as kept.
func (m *memory) expectsChange() bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.keepsSome || time.Since(m.unanswered) < lateAllocationTime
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
