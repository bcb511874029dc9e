package e2e_test

import (
	"errors"
	"maps"

	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const (
	neighbourService = clusterIDKey + "/namespace/service=neighbour/default/web"
	neighbourEgress  = clusterIDKey + "/egress=neighbour"
)

func (s *testShoot) setEgressIPs(addresses ...string) {
	s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
		config.Firewall.EgressRules = nil
		if len(addresses) > 0 {
			config.Firewall.EgressRules = []metalv1alpha1.EgressRule{{NetworkID: internet, IPs: addresses}}
		}
	})
}

// retag replaces an IP's tags as another client of metal-api.
func retag(address string, tags ...string) error {
	_, err := landscape.Metal.Client().IP().UpdateIP(ip.NewUpdateIPParams().WithBody(&models.V1IPUpdateRequest{Ipaddress: &address, Tags: tags}), nil)
	return err
}

var _ = Describe("An egress IP", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newInfrastructureShoot(ctx, example()) })

	It("is claimed and given back, keeping others' tags, and never freed", func(ctx SpecContext) {
		dropped, noted, kept := s.allocateIP("static"), s.allocateIP("static"), s.allocateIP("static")
		s.setEgressIPs(dropped, noted, kept)
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.ips()).To(And(HaveLen(3), HaveEach(ConsistOf(s.egressTag()))))

		Expect(retag(noted, s.egressTag(), "cost-centre=7")).To(Succeed())
		landscape.Metal.ResetCalls()
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(changes(landscape.Metal)).To(BeEmpty())

		s.setEgressIPs(kept)
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.ips()).To(Equal(map[string][]string{dropped: {}, noted: {"cost-centre=7"}, kept: {s.egressTag()}}))

		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		Expect(s.ips()).To(Equal(map[string][]string{dropped: {}, noted: {"cost-centre=7"}, kept: {}}))
		s.expectEvents(ctx, "Infrastructure", event("NodeNetworkAllocated"), event("NodeNetworkFreed"),
			event("EgressIPClaimed", dropped), event("EgressIPClaimed", noted), event("EgressIPClaimed", kept),
			event("IPReleased", dropped), event("IPReleased", noted), event("IPReleased", kept))
	})

	It("is refused unless it is static, unused, and in the project and network", func(ctx SpecContext) {
		landscape.Metal.AddProject(metalsim.Project{ID: "foreign"})
		Expect(landscape.Metal.AddNetwork(metalsim.Network{ID: "mpls"})).To(Succeed())
		s.setEgressIPs(
			s.allocateIP("ephemeral"),
			s.allocateIP("static", neighbourEgress),
			fixture.AllocateIP(landscape.Metal, "foreign", internet, "static", "confidential=yes"),
			fixture.AllocateIP(landscape.Metal, s.project, "mpls", "static"),
		)
		Expect(s.ReconcileInfrastructure(ctx)).To(And(
			fixture.BeAConfigurationProblem("is ephemeral", "is already in use", "is not allocated in project", `belongs to network "mpls"`),
			Not(MatchError(ContainSubstring("confidential"))),
		))
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})

	It("goes to only one of two shoots that claim it at once", func(ctx SpecContext) {
		m := example()
		Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = s.project })).To(Succeed())
		rival, address := newInfrastructureShoot(ctx, m), s.allocateIP("static")
		s.setEgressIPs(address)
		rival.setEgressIPs(address)

		ours, theirs := inBackground(ctx, s.ReconcileInfrastructure), inBackground(ctx, rival.ReconcileInfrastructure)
		Expect([]error{ours(), theirs()}).To(ConsistOf(BeNil(), fixture.BeAConfigurationProblem("is already in use")))
		Expect(landscape.Metal.Count(metalsim.UpdateIP)).To(Equal(1))
	})

	It("is reported as lost when a shoot of another seed overwrites the claim", func(ctx SpecContext) {
		address := s.allocateIP("static")
		s.setEgressIPs(address)
		overwritten := make(chan error, 1)
		// The rival read the IP before our claim, and its write lands between that and our next read.
		inject(metalsim.UpdateIP, 1, metalsim.Before(func() {
			landscape.Metal.Inject(metalsim.Fault{Operation: metalsim.FindIP, Times: 1, Effect: metalsim.Before(func() { overwritten <- retag(address, neighbourEgress) })})
		}))
		Expect(s.ReconcileInfrastructure(ctx)).To(fixture.BeAConfigurationProblem("is already in use"))
		Expect(overwritten).To(Receive(BeNil()))
		Expect(s.ips()).To(HaveKeyWithValue(address, ConsistOf(neighbourEgress)))
	})
})

var _ = Describe("A deleted shoot's IPs", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) {
		s = newInfrastructureShoot(ctx, example())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
	})

	It("are freed if they are ephemeral and nobody else uses them", func(ctx SpecContext) {
		one := s.allocateIP("ephemeral", s.serviceTag("one"))
		twice := s.allocateIP("ephemeral", s.serviceTag("tcp"), s.serviceTag("udp"))
		noted := s.allocateIP("ephemeral", s.clusterTag(), "note=x")
		remaining := map[string][]string{
			s.allocateIP("ephemeral", s.serviceTag("shared"), neighbourService):             {neighbourService},
			s.allocateIP("ephemeral", s.serviceTag("bound"), "machine.metal-stack.io/id=m"): {"machine.metal-stack.io/id=m"},
			s.allocateIP("static", s.serviceTag("static")):                                  {},
		}
		untouched := map[string][]string{
			s.allocateIP("ephemeral", neighbourService): {neighbourService},
			s.allocateIP("ephemeral"):                   {},
			s.allocateIP("static", neighbourEgress):     {neighbourEgress},
		}
		landscape.Metal.ResetCalls()

		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		Expect(landscape.Metal.Count(metalsim.UpdateIP)).To(Equal(len(remaining)), "no other IP may be rewritten")
		maps.Copy(remaining, untouched)
		Expect(s.ips()).To(Equal(remaining))
		s.expectEvents(ctx, "Infrastructure", event("NodeNetworkAllocated"), event("NodeNetworkFreed"),
			event("IPFreed", one), event("IPFreed", twice), event("IPFreed", noted), event("IPReleased"), event("IPReleased"), event("IPReleased"))
	})

	It("are judged by their tags of now, not by the listing", func(ctx SpecContext) {
		joined, passedOn := s.allocateIP("ephemeral", s.serviceTag("a")), s.allocateIP("ephemeral", s.serviceTag("b"))
		changed := make(chan error, 1)
		inject(metalsim.FindIP, 1, metalsim.Before(func() {
			changed <- errors.Join(retag(joined, s.serviceTag("a"), neighbourService), retag(passedOn, "owner=someone-else"))
		}))

		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		Expect(changed).To(Receive(BeNil()))
		Expect(s.ips()).To(Equal(map[string][]string{joined: {neighbourService}, passedOn: {"owner=someone-else"}}))
	})
})
