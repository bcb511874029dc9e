package metalsim

import (
	"fmt"
	"net/netip"

	"github.com/metal-stack/metal-go/api/models"
)

// Holdings are a project's private networks, IPs and allocated machines, as metal-api returns them.
type Holdings struct {
	Networks []*models.V1NetworkResponse `json:"networks"`
	IPs      []*models.V1IPResponse      `json:"ips"`
	Machines []*models.V1MachineResponse `json:"machines"`
}

// Import adds holdings under their own ids, so that objects which were recorded with them still refer to them. The
// partitions, sizes, images and external networks must exist. An IP replaces the one that has its address.
func (s *Simulator) Import(holdings Holdings) error {
	st, unlock := s.lock()
	defer unlock()
	for _, n := range deepCopy(holdings.Networks) {
		if err := st.importNetwork(n); err != nil {
			return fmt.Errorf("importing network %q: %w", valueOf(n.ID), err)
		}
	}
	for _, ip := range deepCopy(holdings.IPs) {
		if err := st.importIP(ip); err != nil {
			return fmt.Errorf("importing ip %q: %w", valueOf(ip.Ipaddress), err)
		}
	}
	for _, m := range deepCopy(holdings.Machines) {
		if err := st.importMachine(m); err != nil {
			return fmt.Errorf("importing machine %q: %w", valueOf(m.ID), err)
		}
	}
	return nil
}

func (st *state) importNetwork(model *models.V1NetworkResponse) error {
	id := valueOf(model.ID)
	if err := st.addNetwork(Network{
		ID: id, PartitionID: model.Partitionid, ProjectID: model.Projectid, Prefixes: model.Prefixes, Labels: model.Labels, Private: true,
	}); err != nil {
		return err
	}
	n := st.networks[id]
	n.name, n.description, n.created = model.Name, model.Description, model.Created
	return nil
}

func (st *state) importIP(model *models.V1IPResponse) error {
	n, err := lookUp(st.networks, "network", valueOf(model.Networkid))
	if err != nil {
		return err
	}
	address, err := netip.ParseAddr(valueOf(model.Ipaddress))
	if err != nil {
		return err
	}
	delete(st.ips, address)
	ip, err := st.acquireSpecificIP(n, address.String(), valueOf(model.Projectid))
	if err != nil {
		return err
	}
	ip.allocationUUID, ip.name, ip.description, ip.created = valueOf(model.Allocationuuid), model.Name, model.Description, model.Created
	ip.static = valueOf(model.Type) == models.V1IPResponseTypeStatic
	ip.setTags(model.Tags)
	return nil
}

// importMachine adds a machine that has finished its installation.
func (st *state) importMachine(model *models.V1MachineResponse) error {
	partition, err := lookUp(st.partitions, "partition", valueOf(valueOf(model.Partition).ID))
	if err != nil {
		return err
	}
	size, err := lookUp(st.sizes, "size", valueOf(valueOf(model.Size).ID))
	if err != nil {
		return err
	}
	installed, err := lookUp(st.images, "image", valueOf(valueOf(valueOf(model.Allocation).Image).ID))
	if err != nil {
		return err
	}
	m := &machine{
		id: valueOf(model.ID), partition: partition.ID, size: size.ID, rack: model.Rackid, tags: model.Tags,
		allocation: model.Allocation, created: now(), changed: now(),
	}
	m.allocation.Image = st.imageModel(installed)
	m.follow(EventBootingNewKernel)
	m.log(EventPhonedHome)
	st.machines[m.id] = m
	return nil
}
