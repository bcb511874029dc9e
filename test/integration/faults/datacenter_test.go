package faults_test

import (
	"errors"
	"slices"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/client/network"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

// The IPs that the shoot's owner and metal-ccm have allocated.
const (
	keptEgressIP    = "kept-egress"
	oldEgressIP     = "old-egress"
	newEgressIP     = "new-egress"
	ownServiceIP    = "own-service"
	staticServiceIP = "static-service"
	sharedServiceIP = "shared-service"
)

const neighbourID = "neighbour"

// datacenter is a metal-api with one shoot's needs, and a neighbour in the same project and partition.
type datacenter struct {
	*metalsim.Simulator
	owner, neighbour metal.Owner
	// addresses holds each allocated IP by its name.
	addresses map[string]string
}

func startDatacenter(m *manifests.Manifests) (*datacenter, error) {
	config, err := m.InfrastructureConfig()
	if err != nil {
		return nil, err
	}
	// The background jobs run once per turn, and never by the clock.
	simulator, err := metalsim.Start(metalsim.Options{Seed: 1, IPReleaseDelay: 24 * time.Hour, ProvisioningTime: 24 * time.Hour, BootTime: 24 * time.Hour})
	if err != nil {
		return nil, err
	}
	d := &datacenter{
		Simulator: simulator,
		owner:     metal.Owner{ID: string(m.Shoot.UID), ProjectID: config.ProjectID, PartitionID: config.PartitionID},
		neighbour: metal.Owner{ID: neighbourID, ProjectID: config.ProjectID, PartitionID: config.PartitionID},
		addresses: map[string]string{},
	}
	// Stock runs twice. That gives the neighbour its machines, and lets a surplus allocation succeed so that it is noticed.
	if err := errors.Join(hardware.Stock(simulator, m), hardware.Stock(simulator, m), d.addIPs(), d.addNeighbour(m, config.Firewall.Size)); err != nil {
		d.Close()
		return nil, err
	}
	d.FinishJobs()
	return d, nil
}

func serviceTag(cluster metal.Owner, service string) string {
	return tag.New(tag.ClusterServiceFQN, cluster.ID+"/default/"+service)
}

func (d *datacenter) addIPs() error {
	add := func(name, ipType string, tags ...string) error {
		reply, err := d.Client().IP().AllocateIP(ip.NewAllocateIPParams().WithBody(&models.V1IPAllocateRequest{
			Name: name, Projectid: &d.owner.ProjectID, Networkid: new(fixture.Internet), Type: &ipType, Tags: tags,
		}), nil)
		if err == nil {
			d.addresses[name] = *reply.Payload.Ipaddress
		}
		return err
	}
	const static, ephemeral = models.V1IPBaseTypeStatic, models.V1IPBaseTypeEphemeral
	return errors.Join(
		add(keptEgressIP, static),
		add(oldEgressIP, static),
		add(newEgressIP, static),
		add(ownServiceIP, ephemeral, serviceTag(d.owner, "tcp"), serviceTag(d.owner, "udp")),
		add(staticServiceIP, static, serviceTag(d.owner, "mail")),
		add(sharedServiceIP, ephemeral, serviceTag(d.owner, "web"), serviceTag(d.neighbour, "web")),
		add("neighbour-egress", static, d.neighbour.EgressTag()),
		add("neighbour-service", ephemeral, serviceTag(d.neighbour, "tcp")),
	)
}

// addNeighbour allocates a network, a worker and a firewall under the same names as the shoot's, which metal-api allows.
func (d *datacenter) addNeighbour(m *manifests.Manifests, firewallSize string) error {
	c, namespace, pool := d.neighbour, m.Shoot.Status.TechnicalID, m.Shoot.Spec.Provider.Workers[0]
	reply, err := d.Client().Network().AllocateNetwork(network.NewAllocateNetworkParams().WithBody(&models.V1NetworkAllocateRequest{
		Name: m.Shoot.Name, Projectid: c.ProjectID, Partitionid: c.PartitionID, Labels: map[string]string{tag.ClusterID: c.ID},
	}), nil)
	if err != nil {
		return err
	}
	nodes := *reply.Payload.ID
	_, err = d.Client().Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&models.V1MachineAllocateRequest{
		Name: namespace + "-" + pool.Name + "-1", Projectid: &c.ProjectID, Partitionid: &c.PartitionID, Sizeid: &pool.Machine.Type,
		Imageid: new(fixture.Image), Networks: []*models.V1MachineAllocationNetwork{{Networkid: &nodes, Autoacquire: new(true)}}, Tags: []string{c.Tag()},
	}), nil)
	return errors.Join(err, fakeseed.AllocateFirewall(d.Simulator, namespace+"-firewall-1", firewallv2.FirewallSpec{
		Project: c.ProjectID, Partition: c.PartitionID, Size: firewallSize, Image: fixture.FirewallImage, Networks: []string{fixture.Internet, nodes},
	}, c.Tag()))
}

func (d *datacenter) ownWorkers() []*models.V1MachineResponse {
	return lists.Where(d.Machines(), func(m *models.V1MachineResponse) bool {
		return *m.Allocation.Role == models.V1MachineAllocationRoleMachine && d.isOwn(m)
	})
}

func (d *datacenter) ownFirewalls() []*models.V1MachineResponse {
	return lists.Where(d.Firewalls(), d.isOwn)
}

func (d *datacenter) isOwn(m *models.V1MachineResponse) bool {
	return slices.Contains(m.Tags, d.owner.Tag())
}
