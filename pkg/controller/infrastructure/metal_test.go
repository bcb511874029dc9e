package infrastructure_test

import (
	"slices"

	"github.com/metal-stack/metal-go/api/client/firewall"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const (
	clusterIDKey     = "cluster.metal-stack.io/id"
	neighbourTag     = clusterIDKey + "=neighbour"
	neighbourService = clusterIDKey + "/namespace/service=neighbour/default/web"
	neighbourEgress  = clusterIDKey + "/egress=neighbour"
)

// networks returns the private networks of the project.
func networks() []*models.V1NetworkResponse {
	return slices.DeleteFunc(sim.PrivateNetworks(), func(network *models.V1NetworkResponse) bool { return network.Projectid != project })
}

// addNetwork adds a private network to the project. With a shoot's ID, it has that shoot's label.
func addNetwork(shootID string, prefixes ...string) (id string) {
	GinkgoHelper()
	network := metalsim.Network{ID: "network-" + rand.String(6), Private: true, ProjectID: project, PartitionID: fixture.Partition, Prefixes: prefixes}
	if shootID != "" {
		network.Labels = map[string]string{clusterIDKey: shootID}
	}
	Expect(sim.AddNetwork(network)).To(Succeed())
	return network.ID
}

func offerIPv6() {
	GinkgoHelper()
	Expect(sim.AddPartition(metalsim.Partition{ID: fixture.Partition, IPv6Prefix: "2001:db8:a::/48"})).To(Succeed())
}

func addFirewall(networkID string, tags ...string) (id string) {
	GinkgoHelper()
	return addFirewallWith([]string{networkID}, tags...)
}

func addFirewallWith(networkIDs []string, tags ...string) (id string) {
	GinkgoHelper()
	var attached []*models.V1MachineAllocationNetwork
	for _, networkID := range networkIDs {
		attached = append(attached, &models.V1MachineAllocationNetwork{Networkid: &networkID})
	}
	reply, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams().WithBody(&models.V1FirewallCreateRequest{
		Name: "firewall", Tags: tags, Projectid: new(project), Partitionid: new(fixture.Partition), Sizeid: new(fixture.Size), Imageid: new(fixture.FirewallImage),
		Networks: attached,
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	return *reply.Payload.ID
}

func addWorker(networkID string, tags ...string) (id string) {
	GinkgoHelper()
	reply, err := sim.Client().Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&models.V1MachineAllocateRequest{
		Name: "worker", Tags: tags, Projectid: new(project), Partitionid: new(fixture.Partition), Sizeid: new(fixture.Size), Imageid: new(fixture.Image),
		Networks: []*models.V1MachineAllocationNetwork{{Networkid: &networkID}},
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	return *reply.Payload.ID
}

func serverIDs() (ids []string) {
	for _, server := range sim.Machines() {
		ids = append(ids, *server.ID)
	}
	return ids
}

func allocateIP(ipType string, tags ...string) (address string) {
	GinkgoHelper()
	return fixture.AllocateIP(sim, project, fixture.Internet, ipType, tags...)
}

func tagsByIP() map[string][]string { return fixture.TagsByIP(sim, project) }

// retag replaces an IP's tags as another client of metal-api.
func retag(address string, tags ...string) error { return fixture.Retag(sim, address, tags...) }

func injectOnce(operation metalsim.Operation, effect metalsim.Effect) {
	sim.Inject(metalsim.Fault{Operation: operation, Times: 1, Effect: effect})
}

// changes returns the calls of the kinds with which the controller allocates, changes or frees something.
func changes() (operations []metalsim.Operation) {
	for _, call := range sim.Calls() {
		switch call.Operation {
		case metalsim.AllocateNetwork, metalsim.FreeNetwork, metalsim.UpdateIP, metalsim.FreeIP, metalsim.FreeMachine:
			operations = append(operations, call.Operation)
		}
	}
	return operations
}
