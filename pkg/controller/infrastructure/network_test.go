package infrastructure_test

import (
	"context"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/network"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const givenCIDR = "10.3.252.0/22"

// bringNetwork adds a network as addNetwork does, and names it in spec.networking.nodes.
func (s *testShoot) bringNetwork(shootID string, morePrefixes ...string) (id string) {
	GinkgoHelper()
	s.edit(nodesField + " = " + givenCIDR)
	return addNetwork(shootID, append(morePrefixes, givenCIDR)...)
}

var _ = Describe("The node network", func() {
	It("is allocated once, reported, and freed", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(networks()).To(ConsistOf(And(
			HaveField("Name", shootName),
			HaveField("Description", s.id),
			HaveField("Partitionid", fixture.Partition),
			HaveField("Labels", Equal(map[string]string{clusterIDKey: s.id})),
		)))
		id, cidr, status := *networks()[0].ID, networks()[0].Prefixes[0], s.infrastructure(ctx).Status
		Expect(status.NodesCIDR).To(HaveValue(Equal(cidr)))
		Expect(status.Networking).To(Equal(&extensionsv1alpha1.InfrastructureStatusNetworking{
			Nodes: []string{cidr}, Pods: []string{"10.240.0.0/13"}, Services: []string{"10.248.0.0/18"},
		}))
		Expect(status.ProviderStatus.Raw).To(MatchJSON(fixture.Raw(metalv1alpha1.InfrastructureStatus{TypeMeta: metalv1alpha1.TypeMeta("InfrastructureStatus")}).Raw))

		By("reconciling with the CIDR in the status only, and after gardenlet has copied it into the Shoot")
		Expect(s.reconcile(ctx)).To(Succeed())
		s.edit(nodesField + " = " + cidr)
		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.delete(ctx)).To(Succeed())
		Expect(changes()).To(HaveExactElements(metalsim.AllocateNetwork, metalsim.FreeNetwork))
		Expect(s.events()).To(HaveExactElements(event("NodeNetworkAllocated", id, cidr), event("NodeNetworkFreed", id)))
		Expect(networks()).To(BeEmpty())
	})

	It("is found after the reply to its allocation was lost", func(ctx SpecContext) {
		injectOnce(metalsim.AllocateNetwork, metalsim.LoseReply())
		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableInfraDependencies))
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(networks()).To(HaveLen(1))
		Expect(s.events()).To(ConsistOf(event("NodeNetworkFound", *networks()[0].ID)))
	})

	It("names the partition that has no room for it, and the shoot can then be deleted", func(ctx SpecContext) {
		injectOnce(metalsim.AllocateNetwork, metalsim.Error(http.StatusUnprocessableEntity,
			"cannot allocate free child prefix in ipam: error creating new prefix from:10.0.0.0/14 in ipam: invalid_argument: no prefix found in 10.0.0.0/14 with length:22"))
		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorInfraResourcesDepleted, "partition partition-a"))
		Expect(s.delete(ctx)).To(Succeed())
	})

	It("is not allocated again when it has vanished", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		vanished := networks()[0]
		Expect(sim.Client().Network().FreeNetwork(network.NewFreeNetworkParams().WithID(*vanished.ID), nil)).Error().NotTo(HaveOccurred())

		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("is not allocated again"))
		s.edit(nodesField + " = " + vanished.Prefixes[0])
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("spec.networking.nodes", "has 0"))
		Expect(networks()).To(BeEmpty())
	})

	It("gives its IPv4 prefix as the node CIDR if it is dual-stack", func(ctx SpecContext) {
		offerIPv6()
		addNetwork(s.id, "2001:db8:a:ffff::/64", givenCIDR)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(HaveValue(Equal(givenCIDR)))
	})

	It("leaves other writers' status fields alone", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		cidr := s.infrastructure(ctx).Status.NodesCIDR
		s.patchStatus(ctx, "{nodesCIDR: null, networking: null, egressCIDRs: [192.0.2.1/32], state: {firewalls: [stored]}, providerStatus: {firewall: {machineID: old}}}")
		theirs := s.infrastructure(ctx).Status

		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.infrastructure(ctx).Status).To(And(
			HaveField("NodesCIDR", cidr),
			HaveField("EgressCIDRs", theirs.EgressCIDRs),
			HaveField("State", theirs.State),
			HaveField("ProviderStatus", theirs.ProviderStatus),
		))
	})
})

var _ = Describe("A node network that the Shoot names", func() {
	expectRefusal := func(ctx context.Context, fragments ...string) {
		GinkgoHelper()
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem(append(fragments, "spec.networking.nodes")...))
	}

	It("is used and never freed", func(ctx SpecContext) {
		s.bringNetwork("")
		before := networks()

		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(HaveValue(Equal(givenCIDR)))
		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(Equal(before))
		Expect(changes()).To(BeEmpty())
		Expect(s.events()).To(BeEmpty())
	})

	It("is refused with another shoot's label before anything is claimed, and outlasts the deletion", func(ctx SpecContext) {
		id := s.bringNetwork("neighbour")
		before := networks()
		s.setEgressIPs(allocateIP("static"))

		expectRefusal(ctx, id, neighbourTag)
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(BeNil())

		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(Equal(before))
		Expect(changes()).To(BeEmpty())
	})

	It("is refused with another shoot's firewall, until the Shoot leaves it out", func(ctx SpecContext) {
		expectRefusal(ctx, addFirewall(s.bringNetwork(""), neighbourTag), neighbourTag)
		Expect(changes()).To(BeEmpty())

		s.edit(nodesField)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(changes()).To(HaveExactElements(metalsim.AllocateNetwork))
	})

	It("is refused if it is dual-stack", func(ctx SpecContext) {
		offerIPv6()
		expectRefusal(ctx, s.bringNetwork("", "2001:db8:a:ffff::/64"), "IPv6 prefix 2001:db8:a:")
	})

	It("is refused if an edit leads from the shoot's own network to another shoot's", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		expectRefusal(ctx, s.bringNetwork("neighbour"))
	})

	It("is accepted with a firewall that belongs to no shoot", func(ctx SpecContext) {
		addFirewall(s.bringNetwork(""))
		Expect(s.reconcile(ctx)).To(Succeed())
	})

	It("stays in use once it was accepted, also for the new Infrastructure of a restore", func(ctx SpecContext) {
		id := s.bringNetwork("")
		Expect(s.reconcile(ctx)).To(Succeed())
		addFirewall(id, neighbourTag)

		By("going by the Infrastructure's status")
		Expect(s.reconcile(ctx)).To(Succeed())

		By("going by the Shoot's status")
		s.patchStatus(ctx, "{nodesCIDR: null, networking: null}")
		s.edit("/status/networking/nodes = [" + givenCIDR + "]")
		Expect(s.run(ctx, "restore")).To(Succeed())
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(HaveValue(Equal(givenCIDR)))
	})

	It("is accepted without any status if the shoot's own firewall runs in it", func(ctx SpecContext) {
		id := s.bringNetwork("neighbour")
		addFirewall(id, neighbourTag)
		addFirewall(id, s.clusterTag())
		Expect(s.reconcile(ctx)).To(Succeed())
	})
})
