package metal

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/go-openapi/strfmt"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	metalnet "github.com/metal-stack/metal-lib/pkg/net"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
)

const (
	roleWorker   = models.V1MachineAllocationRoleMachine
	roleFirewall = models.V1MachineAllocationRoleFirewall
)

// TagKeyNamespace is the key of a tag whose value is the shoot's namespace in the seed. Only a machine driver sets it, ours or
// metal-stack's. The owner's tag proves less, because metal-ccm writes it onto the server of any Node.
const TagKeyNamespace = "kubernetes.io/cluster"

// Machine is a server in metal-api. Its ID names the hardware and passes on to the next owner.
type Machine struct {
	ID          string
	PartitionID string
	// Name is the name of the current allocation, and empty on a free machine.
	Name      string
	Allocated time.Time
	Size      string
	// Image is the ID that was installed, with its patch level.
	Image string
	// Networks leaves out the underlay, which metal-api adds by itself. NodeNetwork is the primary one among them.
	Networks    []string
	NodeNetwork string
	// IPs are the machine's addresses in those networks.
	IPs    []string
	Rack   string
	Health Health

	projectID string
	role      string
	tags      []string
	// powerRefusal is empty if the machine may be power-cycled.
	powerRefusal PowerRefusal
	// userData holds tokens. As a pointer, it stays out of a printed Machine.
	userData *string
}

// UserData returns what the machine was given at its allocation. It is a secret.
func (m Machine) UserData() string {
	return ptr.Deref(m.userData, "")
}

func (m Machine) belongsTo(owner Owner, role string) bool {
	return m.projectID == owner.ProjectID && m.role == role && slices.Contains(m.tags, owner.Tag())
}

// IsWorkerOf reports whether the machine is a worker with the owner's project and tag.
func (m Machine) IsWorkerOf(owner Owner) bool { return m.belongsTo(owner, roleWorker) }

// IsFirewallOf reports whether the machine is a firewall with the owner's project and tag.
func (m Machine) IsFirewallOf(owner Owner) bool { return m.belongsTo(owner, roleFirewall) }

// IsAllocatedFor reports whether a machine driver allocated the machine for the shoot with that namespace.
func (m Machine) IsAllocatedFor(namespace string) bool {
	return slices.Contains(m.tags, tag.New(TagKeyNamespace, namespace))
}

// ProviderID returns the ID for the Machine. Its form must never change: orphan collection compares it as text, and would take
// a machine whose ID differs from its Machine's for an orphan.
func (m Machine) ProviderID(owner Owner) string {
	return "metal:///" + cmp.Or(m.PartitionID, owner.PartitionID) + "/" + m.ID
}

// HasProviderID reports whether the provider ID of a Machine or a Node names this machine.
func (m Machine) HasProviderID(providerID string) bool {
	return providerID != "" && MachineIDOf(providerID) == m.ID
}

// MachineIDOf reads both our form of a provider ID and metal-ccm's, which has one slash fewer.
func MachineIDOf(providerID string) string {
	return path.Base(providerID)
}

// WorkerRequest describes the worker machine to allocate. The project and the partition are the owner's, not the spec's.
type WorkerRequest struct {
	machineclass.ProviderSpec

	Name     string
	UserData string
}

// Workers returns the owner's worker machines, oldest first. Firewalls are not among them.
func (c *Client) Workers(ctx context.Context, owner Owner) ([]Machine, error) {
	return c.findTagged(ctx, owner, roleWorker, "")
}

// WorkersNamed returns the owner's worker machines that have the name, oldest first. Names are not unique.
func (c *Client) WorkersNamed(ctx context.Context, owner Owner, name string) ([]Machine, error) {
	if err := requireNonEmpty("machine name", name); err != nil {
		return nil, err
	}
	return c.findTagged(ctx, owner, roleWorker, name)
}

// Firewalls returns the owner's firewalls, oldest first.
func (c *Client) Firewalls(ctx context.Context, owner Owner) ([]Machine, error) {
	return c.findTagged(ctx, owner, roleFirewall, "")
}

// FirewallsOfNetwork returns the firewalls that serve a node network, whatever their tags say.
func (c *Client) FirewallsOfNetwork(ctx context.Context, owner Owner, networkID string) ([]Machine, error) {
	if err := cmp.Or(owner.validate(), requireNonEmpty("network ID", networkID)); err != nil {
		return nil, err
	}
	machines, err := c.findMachines(ctx, &models.V1MachineFindRequest{AllocationProject: owner.ProjectID, AllocationRole: roleFirewall, NetworkIds: []string{networkID}})
	return slices.DeleteFunc(machines, func(m Machine) bool { return m.role != roleFirewall || m.NodeNetwork != networkID }), err
}

// ProjectMachines returns the workers and firewalls of all clusters in a project, oldest first.
func (c *Client) ProjectMachines(ctx context.Context, projectID string) ([]Machine, error) {
	if err := requireNonEmpty("project", projectID); err != nil {
		return nil, err
	}
	machines, err := c.findMachines(ctx, &models.V1MachineFindRequest{AllocationProject: projectID})
	return slices.DeleteFunc(machines, func(m Machine) bool { return m.projectID != projectID }), err
}

// AllocateWorker allocates a worker machine. Every call allocates another, so search first.
func (c *Client) AllocateWorker(ctx context.Context, owner Owner, request WorkerRequest) (Machine, error) {
	if err := owner.validate(); err != nil {
		return Machine{}, err
	}
	body := &models.V1MachineAllocateRequest{
		Name:          request.Name,
		Hostname:      request.Name,
		Projectid:     &owner.ProjectID,
		Partitionid:   &owner.PartitionID,
		Sizeid:        &request.Size,
		Imageid:       &request.Image,
		Networks:      []*models.V1MachineAllocationNetwork{{Networkid: &request.Network, Autoacquire: new(true)}},
		UserData:      request.UserData,
		Tags:          request.Tags,
		PlacementTags: []string{cmp.Or(request.PlacementTag, owner.Tag())},
		SSHPubKeys:    request.SSHKeys,

		Filesystemlayoutid: request.FilesystemLayout,
	}
	for _, server := range request.DNSServers {
		body.DNSServers = append(body.DNSServers, &models.V1DNSServer{IP: &server.IP})
	}
	for _, server := range request.NTPServers {
		body.NtpServers = append(body.NtpServers, &models.V1NTPServer{Address: &server.Address})
	}
	reply, err := c.api.Machine.AllocateMachine(machine.NewAllocateMachineParams().WithContext(ctx).WithBody(body), nil)
	if err != nil {
		return Machine{}, err
	}
	return convertMachine(reply.Payload)
}

func (c *Client) findTagged(ctx context.Context, owner Owner, role, name string) ([]Machine, error) {
	if err := owner.validate(); err != nil {
		return nil, err
	}
	machines, err := c.findMachines(ctx, &models.V1MachineFindRequest{
		AllocationProject: owner.ProjectID,
		AllocationRole:    role,
		AllocationName:    name,
		Tags:              []string{owner.Tag()},
	})
	// metal-api ignores filters that it does not know, and what this returns may get freed.
	return slices.DeleteFunc(machines, func(m Machine) bool { return !m.belongsTo(owner, role) || (name != "" && m.Name != name) }), err
}

func (c *Client) findMachines(ctx context.Context, filter *models.V1MachineFindRequest) ([]Machine, error) {
	reply, err := c.api.Machine.FindMachines(machine.NewFindMachinesParams().WithContext(ctx).WithBody(filter), nil)
	if err != nil {
		return nil, err
	}
	machines, err := convertAll(reply.Payload, convertMachine)
	slices.SortFunc(machines, func(a, b Machine) int { return cmp.Or(a.Allocated.Compare(b.Allocated), cmp.Compare(a.ID, b.ID)) })
	return machines, err
}

func convertMachine(model *models.V1MachineResponse) (Machine, error) {
	if model == nil || ptr.Deref(model.ID, "") == "" {
		return Machine{}, incomplete("a machine")
	}
	converted := Machine{ID: *model.ID, Rack: model.Rackid, Health: convertHealth(model), tags: model.Tags}
	if model.Partition != nil {
		converted.PartitionID = ptr.Deref(model.Partition.ID, "")
	}
	if model.Size != nil {
		converted.Size = ptr.Deref(model.Size.ID, "")
	}
	if allocation := model.Allocation; allocation != nil {
		converted.Name = ptr.Deref(allocation.Name, "")
		converted.Allocated = time.Time(ptr.Deref(allocation.Created, strfmt.DateTime{}))
		converted.projectID = ptr.Deref(allocation.Project, "")
		converted.role = ptr.Deref(allocation.Role, "")
		converted.userData = &allocation.UserData
		converted.powerRefusal = powerRefusalOf(model, converted.Health)
		if allocation.Image != nil {
			converted.Image = ptr.Deref(allocation.Image.ID, "")
		}
		for _, network := range allocation.Networks {
			converted.attach(ptr.Deref(network, models.V1MachineNetwork{}))
		}
	}
	return converted, nil
}

func (m *Machine) attach(network models.V1MachineNetwork) {
	id := ptr.Deref(network.Networkid, "")
	switch ptr.Deref(network.Networktype, "") {
	case metalnet.Underlay:
		return
	case metalnet.PrivatePrimaryUnshared, metalnet.PrivatePrimaryShared:
		m.NodeNetwork = id
	}
	m.Networks, m.IPs = append(m.Networks, id), append(m.IPs, network.Ips...)
}
