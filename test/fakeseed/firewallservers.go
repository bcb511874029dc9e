package fakeseed

import (
	"slices"
	"time"

	"github.com/go-openapi/strfmt"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/client/firewall"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	metalnet "github.com/metal-stack/metal-lib/pkg/net"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// firewallServers is what firewall-controller-manager asks of metal-api.
type firewallServers interface {
	find(name string) []*models.V1MachineResponse
	allocate(name string, spec firewallv2.FirewallSpec) error
	free(id string) error
}

// simulatedServers are the firewalls with one shoot's tag.
type simulatedServers struct {
	metal *metalsim.Simulator
	tag   string
}

func (s simulatedServers) find(name string) []*models.V1MachineResponse {
	return lists.Where(s.metal.Firewalls(), func(server *models.V1MachineResponse) bool {
		return *server.Allocation.Name == name && slices.Contains(server.Tags, s.tag)
	})
}

func (s simulatedServers) allocate(name string, spec firewallv2.FirewallSpec) error {
	return AllocateFirewall(s.metal, name, spec, s.tag)
}

func (s simulatedServers) free(id string) error {
	_, err := s.metal.Client().Machine().FreeMachine(machine.NewFreeMachineParams().WithID(id), nil)
	return err
}

// AllocateFirewall allocates a server for a Firewall, as firewall-controller-manager does.
func AllocateFirewall(sim *metalsim.Simulator, name string, spec firewallv2.FirewallSpec, clusterTag string) error {
	request := &models.V1FirewallCreateRequest{
		Name: name, Hostname: name, Projectid: &spec.Project, Partitionid: &spec.Partition, Sizeid: &spec.Size, Imageid: &spec.Image,
		SSHPubKeys: spec.SSHPublicKeys, UserData: spec.Userdata, Tags: []string{clusterTag},
	}
	for _, id := range spec.Networks {
		request.Networks = append(request.Networks, &models.V1MachineAllocationNetwork{Networkid: &id, Autoacquire: new(true)})
	}
	_, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams().WithBody(request), nil)
	return err
}

// memoryServers exist in no metal-api. Each has its Firewall's name as its ID.
type memoryServers map[string][]*models.V1MachineResponse

func (s memoryServers) find(name string) []*models.V1MachineResponse { return s[name] }

func (s memoryServers) allocate(name string, spec firewallv2.FirewallSpec) error {
	s[name] = []*models.V1MachineResponse{{ID: &name, Allocation: &models.V1MachineAllocation{
		Created: new(strfmt.DateTime(time.Now())), UserData: spec.Userdata,
		Networks: []*models.V1MachineNetwork{{
			Networkid: new(fixture.Internet), Networktype: new(metalnet.External), Ips: []string{"192.0.2.1"}, Asn: new(int64(1)), Nat: new(true), Vrf: new(int64(1)),
		}},
	}}}
	return nil
}

func (s memoryServers) free(id string) error {
	delete(s, id)
	return nil
}
