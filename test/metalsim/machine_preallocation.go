package metalsim

import (
	"net/http"
	"time"

	"github.com/metal-stack/metal-go/api/models"
)

// SetAllocationTime changes Options.AllocationTime for the allocations that begin from now on.
func (s *Simulator) SetAllocationTime(duration time.Duration) {
	st, unlock := s.lock()
	defer unlock()
	st.options.AllocationTime = duration
}

// preallocate keeps a chosen machine from other requests, and writes its allocation and tags later. Until then, no search
// finds it, and it does not count for its rack. The result is the machine as it will be.
func (st *state) preallocate(m *machine, allocation *models.V1MachineAllocation, tags []string) *machine {
	allocated := *m
	allocated.allocation, allocated.changed = allocation, now()
	st.setMachineTags(&allocated, tags)
	complete := func() {
		m.allocation, m.tags, m.changed, m.preallocated = allocation, allocated.tags, now(), false
		st.provision(m)
	}
	if m.preallocated = true; st.options.AllocationTime == 0 {
		complete()
	} else {
		st.schedule(st.options.AllocationTime, complete)
	}
	return &allocated
}

// awaitAllocation holds the reply to an allocation back until that is complete.
func (e exchange) awaitAllocation(answer reply) {
	if answer.status != http.StatusOK || e.call.Operation != AllocateMachine && e.call.Operation != AllocateFirewall {
		return
	}
	st, unlock := e.simulator.lock()
	complete := time.After(st.options.AllocationTime)
	unlock()
	select {
	case <-complete:
	case <-e.request.Context().Done():
	}
}
