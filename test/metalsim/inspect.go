package metalsim

import (
	"encoding/json"
	"fmt"

	"github.com/metal-stack/metal-go/api/models"
)

// Networks returns all networks by id, also those that a half-done free has made unreadable over HTTP.
func (s *Simulator) Networks() []*models.V1NetworkResponse {
	return s.networksWhere(func(*network) bool { return true })
}

// PrivateNetworks returns those of Networks that were cut from a super network, which is what a shoot allocates.
func (s *Simulator) PrivateNetworks() []*models.V1NetworkResponse {
	return s.networksWhere((*network).isPrivate)
}

// IPs returns all IPs by address.
func (s *Simulator) IPs() []*models.V1IPResponse {
	st, unlock := s.lock()
	defer unlock()
	return deepCopy(convert(st.sortedIPs(), (*ipAddress).model))
}

// Machines returns the allocated machines by id, firewalls included; Allocation.Role tells them apart.
func (s *Simulator) Machines() []*models.V1MachineResponse {
	return s.machinesWhere((*machine).isAllocated)
}

// Firewalls returns those of Machines that are firewalls.
func (s *Simulator) Firewalls() []*models.V1MachineResponse {
	return s.machinesWhere((*machine).isFirewall)
}

// FreeMachines returns the machines without an allocation by id.
func (s *Simulator) FreeMachines() []*models.V1MachineResponse {
	return s.machinesWhere(func(m *machine) bool { return !m.isAllocated() })
}

func (s *Simulator) networksWhere(keep func(*network) bool) []*models.V1NetworkResponse {
	st, unlock := s.lock()
	defer unlock()
	return deepCopy(convert(filter(sortedByID(st.networks), keep), st.networkModel))
}

func (s *Simulator) machinesWhere(keep func(*machine) bool) []*models.V1MachineResponse {
	st, unlock := s.lock()
	defer unlock()
	return deepCopy(convert(filter(sortedByID(st.machines), keep), st.machineModel))
}

// deepCopy goes through JSON, so the copies equal what a client would receive.
func deepCopy[Model any](originals []*Model) []*Model {
	var copies []*Model
	encoded, err := json.Marshal(originals)
	if err == nil {
		err = json.Unmarshal(encoded, &copies)
	}
	if err != nil {
		panic(fmt.Sprintf("metal-go's models do not survive their own encoding: %v", err))
	}
	return copies
}
