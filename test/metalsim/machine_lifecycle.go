package metalsim

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
)

// provision plays the events of an installation, which stops if the machine is freed meanwhile.
func (st *state) provision(m *machine) {
	allocation := m.allocation
	events := []string{EventInstalling, EventBootingNewKernel, EventPhonedHome}
	step := st.options.ProvisioningTime / time.Duration(len(events))
	for i, event := range events {
		st.schedule(time.Duration(i+1)*step, func() {
			if m.allocation == allocation {
				m.send(event)
			}
		})
	}
}

// setMachineTags keeps one value per key, the last one, and lets the server's own tags win.
func (st *state) setMachineTags(m *machine, requested []string) {
	serverTags := []string{
		tag.MachineRack + "=" + m.rack,
		tag.MachineChassis + "=chassis-" + m.id[:8],
		tag.MachineNetworkPrimaryASN + "=" + strconv.FormatInt(*m.allocation.Networks[0].Asn, 10),
	}
	byKey := map[string]string{}
	for _, t := range slices.Concat(requested, serverTags) {
		// A tag without a value stands beside one with the same key.
		byKey[strings.SplitAfter(t, "=")[0]] = t
	}
	m.tags = shuffled(st, sortedByID(byKey))
}

// updateMachine ignores empty lists, so neither tags nor keys can be cleared.
func (st *state) updateMachine(request *models.V1MachineUpdateRequest) (*models.V1MachineResponse, error) {
	m, err := lookUp(st.machines, "machine", valueOf(request.ID))
	if err != nil {
		return nil, err
	}
	if !m.isAllocated() {
		return nil, badRequest("only allocated machines can be updated")
	}
	if request.Description != nil {
		m.allocation.Description = *request.Description
	}
	if len(request.Tags) > 0 {
		st.setMachineTags(m, request.Tags)
	}
	m.allocation.SSHPubKeys = listOr(request.SSHPubKeys, m.allocation.SSHPubKeys)
	m.changed = now()
	return st.machineModel(m), st.checkReferences(m)
}

// SetProvisioningTime changes Options.ProvisioningTime for the machines that are allocated from now on.
func (s *Simulator) SetProvisioningTime(duration time.Duration) {
	st, unlock := s.lock()
	defer unlock()
	st.options.ProvisioningTime = duration
}

// SetReclaimTime changes Options.ReclaimTime for the machines that are freed from now on.
func (s *Simulator) SetReclaimTime(duration time.Duration) {
	st, unlock := s.lock()
	defer unlock()
	st.options.ReclaimTime = duration
}

// freeMachine does not ask whose machine it is: a repeated call hits the next owner.
func (st *state) freeMachine(id string) (*models.V1MachineResponse, error) {
	m, err := lookUp(st.machines, "machine", id)
	if err != nil {
		return nil, err
	}
	if m.state == stateLocked {
		return nil, errors.New("machine is locked")
	}
	if m.isAllocated() {
		st.releaseIPsLater(m)
	}
	m.allocation, m.tags, m.unsent, m.crashLoop, m.changed = nil, nil, nil, false, now()

	m.log(EventMachineReclaim)
	reclaim := m.events[0]
	st.schedule(st.options.ReclaimTime, func() {
		if m.events[0] == reclaim || m.lastEvent() == EventCrashed && m.events[1] == reclaim {
			m.send(EventWaiting)
		}
	})
	return st.machineModel(m), st.checkReferences(m)
}

// releaseIPsLater queues the two jobs of the real server: one takes the machine's tag off its IPs, the other deletes
// the ephemeral ones that no other machine uses.
func (st *state) releaseIPsLater(m *machine) {
	var ips []*ipAddress
	for _, n := range m.allocation.Networks {
		for _, address := range n.Ips {
			// A user may have untagged and freed the IP, and somebody else may have it by now.
			if ip, err := st.lookUpIP(address); err == nil && slices.Contains(ip.tags, machineTag(m.id)) {
				ips = append(ips, ip)
			}
		}
	}

	st.schedule(st.options.IPReleaseDelay/2, func() {
		for _, ip := range ips {
			ip.setTags(filter(ip.tags, func(t string) bool { return t != machineTag(m.id) }))
		}
	})
	st.schedule(st.options.IPReleaseDelay, func() {
		for _, ip := range ips {
			if st.ips[ip.address] == ip && !ip.static && !ip.hasMachineScope() {
				delete(st.ips, ip.address)
			}
		}
	})
}
