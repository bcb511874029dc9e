package e2e_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/metal-stack/metal-go/api/client/firewall"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/client/network"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const (
	neighbourTag = clusterIDKey + "=neighbour"
	ipv4Only     = models.V1NetworkAllocateRequestAddressfamilyIPV4
)

// bringNetwork allocates a network in the shoot's project, and names its IPv4 prefix in spec.networking.nodes. Without a
// family, the network has each that the partition offers.
func (s *testShoot) bringNetwork(family string, labels map[string]string) (id string) {
	GinkgoHelper()
	reply, err := s.sandbox.Metal.Client().Network().AllocateNetwork(network.NewAllocateNetworkParams().WithBody(&models.V1NetworkAllocateRequest{
		Projectid: s.project, Partitionid: partition, Addressfamily: family, Labels: labels,
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	var cidr string
	Expect(reply.Payload.Prefixes).To(ContainElement(ContainSubstring("."), &cidr))
	s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Networking.Nodes = &cidr })
	s.sandbox.Metal.ResetCalls()
	return *reply.Payload.ID
}

// addFirewall allocates a firewall in the shoot's project, as another shoot's manager would, until the spec ends.
func (s *testShoot) addFirewall(networkID string, tags ...string) (id string) {
	GinkgoHelper()
	config, err := s.Manifests().InfrastructureConfig()
	Expect(err).NotTo(HaveOccurred())
	api := s.sandbox.Metal.Client()
	Expect(s.sandbox.Metal.AddMachines(partition, config.Firewall.Size, 1)).To(Succeed())
	reply, err := api.Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams().WithBody(&models.V1FirewallCreateRequest{
		Name: "earlier-firewall", Projectid: &s.project, Partitionid: new(partition), Sizeid: &config.Firewall.Size, Imageid: &config.Firewall.Image,
		Networks: []*models.V1MachineAllocationNetwork{{Networkid: &networkID}}, Tags: tags,
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		Expect(api.Machine().FreeMachine(machine.NewFreeMachineParams().WithID(*reply.Payload.ID), nil)).Error().NotTo(HaveOccurred())
	})
	s.sandbox.Metal.ResetCalls()
	return *reply.Payload.ID
}

var _ = Describe("A node network that the Shoot names", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newInfrastructureShoot(ctx, example()) })

	bringNeighbours := func() string {
		return s.bringNetwork(ipv4Only, map[string]string{clusterIDKey: "neighbour"})
	}
	expectRefusal := func(ctx context.Context, fragments ...string) {
		GinkgoHelper()
		Expect(s.ReconcileInfrastructure(ctx)).To(fixture.BeAConfigurationProblem(append(fragments, "spec.networking.nodes")...))
	}

	It("is refused with another shoot's label before anything is claimed, and outlasts the deletion", func(ctx SpecContext) {
		id := bringNeighbours()
		before := s.networks()
		s.setEgressIPs(s.allocateIP("static"))

		expectRefusal(ctx, id, neighbourTag)
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(BeNil())

		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(Equal(before))
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})

	It("is refused with another shoot's firewall, until the Shoot leaves it out", func(ctx SpecContext) {
		id := s.addFirewall(s.bringNetwork(ipv4Only, nil), neighbourTag)
		expectRefusal(ctx, id, neighbourTag)
		Expect(changes(landscape.Metal)).To(BeEmpty())

		s.forgetNodeCIDR()
		Eventually(ctx, s.ReconcileInfrastructure).Should(Succeed())
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateNetwork))
	})

	It("is refused if it is dual-stack", func(ctx SpecContext) {
		Expect(landscape.Metal.AddPartition(metalsim.Partition{ID: partition, IPv6Prefix: "2001:db8:a::/48"})).To(Succeed())
		expectRefusal(ctx, s.bringNetwork("", nil), "IPv6 prefix 2001:db8:a:")
	})

	It("is refused if an edit leads from the shoot's own network to another shoot's", func(ctx SpecContext) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		expectRefusal(ctx, bringNeighbours())
	})

	It("is accepted with a firewall that belongs to no shoot", func(ctx SpecContext) {
		s.addFirewall(s.bringNetwork(ipv4Only, nil))
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
	})

	It("stays in use once it was accepted, also for an Infrastructure that a restore makes anew", func(ctx SpecContext) {
		id := s.bringNetwork(ipv4Only, nil)
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		s.addFirewall(id, neighbourTag)

		By("going by the Infrastructure's status")
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Status.Networking = nil })
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())

		By("going by the Shoot's status")
		Expect(landscape.Seed.Status().Patch(ctx, s.infrastructure(ctx), mergePatch(`{"status": {"nodesCIDR": null, "networking": null}}`))).To(Succeed())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
	})

	It("is accepted without any status if the shoot's own firewall runs in it", func(ctx SpecContext) {
		id := bringNeighbours()
		s.addFirewall(id, neighbourTag)
		s.addFirewall(id, s.clusterTag())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
	})
})

var _ = Describe("Two new shoots that name the same node network", func() {
	It("get one firewall between them, which the refused shoot's deletion leaves alone", func(ctx SpecContext) {
		s := newShoot(ctx, landscape, small(example()))
		id := s.bringNetwork(ipv4Only, nil)
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		first := s.addFirewall(id, neighbourTag)

		Expect(s.Reconcile(ctx)).To(fixture.BeAConfigurationProblem("spec.networking.nodes", first, neighbourTag))

		Expect(s.Delete(ctx)).To(Succeed())
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})
})
