package metalsim

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
)

func (st *state) findMachine(id string) (*models.V1MachineResponse, error) {
	m, err := lookUp(st.machines, "machine", id)
	if err != nil {
		return nil, err
	}
	return st.machineModel(m), st.checkReferences(m)
}

func (st *state) findFirewall(id string) (*models.V1FirewallResponse, error) {
	m, err := lookUp(st.machines, "machine", id)
	if err != nil {
		return nil, err
	}
	if !m.isFirewall() {
		return nil, failure(http.StatusNotFound, "machine is not a firewall")
	}
	return st.firewallModel(m), st.checkReferences(m)
}

func (st *state) findMachines(query *models.V1MachineFindRequest) ([]*models.V1MachineResponse, error) {
	return convert(st.searchMachines(query), st.machineModel), nil
}

func (st *state) findFirewalls(query *models.V1FirewallFindRequest) ([]*models.V1FirewallResponse, error) {
	query.AllocationRole = roleFirewall
	return convert(st.searchMachines((*models.V1MachineFindRequest)(query)), st.firewallModel), nil
}

func (st *state) searchMachines(query *models.V1MachineFindRequest) []*machine {
	if asksForUnsimulatedDetail(query) {
		return nil
	}
	return shuffled(st, filter(sortedByID(st.machines), func(m *machine) bool {
		allocation := valueOf(m.allocation)
		return st.hardwareMatches(m, query) &&
			allocationMatches(&allocation, query) &&
			networksMatch(allocation.Networks, query) &&
			containsAll(m.tags, query.Tags)
	}))
}

// asksForUnsimulatedDetail reports a filter on something that no simulated machine has. "name" is among them: it is
// the hardware's name, and that of an allocation is found by "allocation_name".
func asksForUnsimulatedDetail(query *models.V1MachineFindRequest) bool {
	nics := slices.Concat(query.NicsNames, query.NicsMacAddresses, query.NicsVrfs,
		query.NicsNeighborNames, query.NicsNeighborMacAddresses, query.NicsNeighborVrfs)
	return len(nics) > 0 || cmp.Or(query.Name, query.Roomid,
		query.IpmiAddress, query.IpmiInterface, query.IpmiMacAddress, query.IpmiUser,
		query.FruBoardMfg, query.FruBoardMfgSerial, query.FruBoardPartNumber,
		query.FruChassisPartNumber, query.FruChassisPartSerial,
		query.FruProductManufacturer, query.FruProductPartNumber, query.FruProductSerial) != ""
}

func (st *state) hardwareMatches(m *machine, query *models.V1MachineFindRequest) bool {
	size := st.hardware[m.size]
	return matches(query.ID, m.id) &&
		matches(query.PartitionID, m.partition) &&
		matches(query.Sizeid, m.size) &&
		matches(query.Rackid, m.rack) &&
		matches(query.StateValue, m.state) &&
		matches(query.HardwareMemory, size.MemoryBytes) &&
		containsAll(convert(st.disksOf(m), func(d Disk) string { return d.Device }), query.DiskNames) &&
		containsAll(convert(st.disksOf(m), func(d Disk) int64 { return d.Bytes }), query.DiskSizes)
}

func allocationMatches(allocation *models.V1MachineAllocation, query *models.V1MachineFindRequest) bool {
	return matches(query.AllocationName, valueOf(allocation.Name)) &&
		matches(query.AllocationHostname, valueOf(allocation.Hostname)) &&
		matches(query.AllocationProject, valueOf(allocation.Project)) &&
		matches(query.AllocationRole, valueOf(allocation.Role)) &&
		matches(query.AllocationSucceeded, valueOf(allocation.Succeeded)) &&
		matches(query.AllocationImageID, valueOf(valueOf(allocation.Image).ID))
}

func networksMatch(networks []*models.V1MachineNetwork, query *models.V1MachineFindRequest) bool {
	var ids, ips, prefixes, destinations []string
	var vrfs, asns []int64
	for _, n := range networks {
		ids, vrfs, asns = append(ids, *n.Networkid), append(vrfs, *n.Vrf), append(asns, *n.Asn)
		ips, prefixes = append(ips, n.Ips...), append(prefixes, n.Prefixes...)
		destinations = append(destinations, n.Destinationprefixes...)
	}
	return containsAll(ids, query.NetworkIds) &&
		containsAll(ips, query.NetworkIps) &&
		containsAll(prefixes, query.NetworkPrefixes) &&
		containsAll(destinations, query.NetworkDestinationPrefixes) &&
		containsAll(vrfs, query.NetworkVrfs) &&
		containsAll(asns, query.NetworkAsns)
}
