package infrastructure_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("An egress IP", func() {
	It("is claimed and given back, keeping others' tags, and never freed", func(ctx SpecContext) {
		dropped, noted, kept := allocateIP("static"), allocateIP("static"), allocateIP("static")
		s.setEgressIPs(dropped, noted, kept)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(tagsByIP()).To(And(HaveLen(3), HaveEach(ConsistOf(s.egressTag()))))
		Expect(s.infrastructure(ctx).Status.EgressCIDRs).To(ConsistOf(dropped+"/32", noted+"/32", kept+"/32"))

		Expect(retag(noted, s.egressTag(), "cost-centre=7")).To(Succeed())
		sim.ResetCalls()
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(changes()).To(BeEmpty())

		s.setEgressIPs(kept)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(tagsByIP()).To(Equal(map[string][]string{dropped: {}, noted: {"cost-centre=7"}, kept: {s.egressTag()}}))

		Expect(s.delete(ctx)).To(Succeed())
		Expect(tagsByIP()).To(Equal(map[string][]string{dropped: {}, noted: {"cost-centre=7"}, kept: {}}))
		Expect(s.events()).To(ConsistOf(event("NodeNetworkAllocated"), event("NodeNetworkFreed"),
			event("EgressIPClaimed", dropped), event("EgressIPClaimed", noted), event("EgressIPClaimed", kept),
			event("IPReleased", dropped), event("IPReleased", noted), event("IPReleased", kept)))
	})

	It("is refused unless it is static, unused, and in the project and network", func(ctx SpecContext) {
		Expect(sim.AddNetwork(metalsim.Network{ID: "mpls"})).To(Succeed())
		s.setEgressIPs(
			allocateIP("ephemeral"),
			allocateIP("static", neighbourEgress),
			fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "static", "confidential=yes"),
			fixture.AllocateIP(sim, project, "mpls", "static"),
		)
		Expect(s.reconcile(ctx)).To(And(
			fixture.BeAConfigurationProblem("is ephemeral", "is already in use", "is not allocated in project", `belongs to network "mpls"`),
			Not(MatchError(ContainSubstring("confidential"))),
		))
		Expect(changes()).To(BeEmpty())
	})

	It("goes to only one of two shoots that claim it at once", func(ctx SpecContext) {
		shoots, address := []*testShoot{s, newShoot(ctx)}, allocateIP("static")
		for _, shoot := range shoots {
			shoot.setEgressIPs(address)
			shoot.deploy(ctx, "reconcile")
		}
		results := make(chan error, len(shoots))
		for _, shoot := range shoots {
			go func() { results <- shoot.runReconciler(ctx) }()
		}
		Expect([]error{<-results, <-results}).To(ConsistOf(BeNil(), fixture.BeAConfigurationProblem("is already in use")))
		Expect(sim.Count(metalsim.UpdateIP)).To(Equal(1))
	})

	It("is reported as lost when a shoot of another seed overwrites the claim", func(ctx SpecContext) {
		address := allocateIP("static")
		s.setEgressIPs(address)
		overwritten := make(chan error, 1)
		// The other shoot read the IP before our claim, and its write lands between that and our next read.
		injectOnce(metalsim.UpdateIP, metalsim.Before(func() {
			injectOnce(metalsim.FindIP, metalsim.Before(func() { overwritten <- retag(address, neighbourEgress) }))
		}))
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("is already in use"))
		Expect(overwritten).To(Receive(BeNil()))
		Expect(tagsByIP()).To(HaveKeyWithValue(address, ConsistOf(neighbourEgress)))
	})

	It("stays claimed during a hibernation, which does not call metal-api, until the wake-up", func(ctx SpecContext) {
		address := allocateIP("static", s.egressTag())
		s.setEgressIPs(address)
		Expect(s.reconcile(ctx)).To(Succeed())

		s.edit(fixture.Firewall+"/egressRules", "/spec/hibernation/enabled = true")
		sim.ResetCalls()
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(sim.Calls()).To(BeEmpty())

		s.edit("/spec/hibernation", "/status/hibernated = true")
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(tagsByIP()).To(HaveKeyWithValue(address, BeEmpty()))
	})
})
