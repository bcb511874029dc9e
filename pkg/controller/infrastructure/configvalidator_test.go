package infrastructure_test

import (
	"context"
	"net/http"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func (s *testShoot) addFirewallDeployment(ctx context.Context, size, image string) *firewallv2.FirewallDeployment {
	GinkgoHelper()
	deployment := &firewallv2.FirewallDeployment{ObjectMeta: s.meta("shoot-firewall")}
	deployment.Spec.Template.Spec = firewallv2.FirewallSpec{Size: size, Image: image, Networks: []string{fixture.Internet}}
	Expect(seed.Create(ctx, deployment)).To(Succeed())
	return deployment
}

var _ = Describe("The validation of an Infrastructure", func() {
	It("names every mistake, and allocates nothing", func(ctx SpecContext) {
		s.edit(
			fixture.Infrastructure+"/projectID = no-project",
			fixture.Firewall+"/size = no-size",
			fixture.Firewall+"/image = no-image-1.0",
			fixture.Firewall+"/networks = [internet, no-network, "+metalsim.UnderlayNetworkID(fixture.Partition)+", '', "+addNetwork("")+"]",
			fixture.Firewall+"/egressRules = [{networkID: unattached, ips: [192.0.2.300, 192.0.2.250]}]",
		)
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem(
			`spec.provider.infrastructureConfig.projectID: Invalid value: "no-project"`,
			"firewall.size", "firewall.image", "firewall.networks[1]", "firewall.networks[2]", "firewall.networks[3]: Required", "firewall.networks[4]",
			"firewall.egressRules[0].networkID", "firewall.egressRules[0].ips[0]", "firewall.egressRules[0].ips[1]",
		))
		Expect(changes()).To(BeEmpty())
	})

	It("refuses a firewall without networks", func(ctx SpecContext) {
		s.edit(fixture.Firewall + "/networks")
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("firewall.networks: Required"))
	})

	It("refuses a partition that metal-api lacks, and a worker's image for the firewall", func(ctx SpecContext) {
		s.cloudProfile = s.cloudProfile.With(fixture.Installation + "/partitions/on-paper = {}")
		s.edit(fixture.Infrastructure+"/partitionID = on-paper", fixture.Firewall+"/image = "+fixture.Image)
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem(`partitionID: Invalid value: "on-paper"`, "is not a firewall image"))
		Expect(s.delete(ctx)).To(Succeed())
	})

	It("accepts the size and image of the running firewall, although metal-api no longer has them", func(ctx SpecContext) {
		s.edit(fixture.Firewall+"/size = removed", fixture.Firewall+"/image = firewall-ubuntu-2.0.20200101")
		s.addFirewallDeployment(ctx, "removed", "firewall-ubuntu-2.0.20200101")
		Expect(s.reconcile(ctx)).To(Succeed())
	})

	It("accepts what only admission refuses, since stored shoots have it: a repeated network and an IPv6 egress IP", func(ctx SpecContext) {
		Expect(sim.AddNetwork(metalsim.Network{ID: "ipv6", Prefixes: []string{"2001:db8:b::/64"}})).To(Succeed())
		address := fixture.AllocateIP(sim, project, "ipv6", "static", s.egressTag())
		s.edit(fixture.Firewall+"/networks = [internet, ipv6, internet]", fixture.Firewall+"/egressRules = [{networkID: ipv6, ips: ['"+address+"', '"+address+"']}]")
		Expect(s.reconcile(ctx)).To(Succeed())
	})

	DescribeTableSubtree("refuses", func(mistake string) {
		beRefused := fixture.BeAConfigurationProblem("spec.provider.infrastructureConfig")

		It("in a new shoot, which can be deleted", func(ctx SpecContext) {
			s.edit(mistake)
			Expect(s.reconcile(ctx)).To(beRefused)
			Expect(s.delete(ctx)).To(Succeed())
		})

		It("after an edit, and the deletion still releases everything", func(ctx SpecContext) {
			address := allocateIP("static", s.egressTag())
			s.setEgressIPs(address)
			Expect(s.reconcile(ctx)).To(Succeed())
			s.edit(mistake)
			Expect(s.reconcile(ctx)).To(beRefused)
			Expect(s.delete(ctx)).To(Succeed())
			Expect(networks()).To(BeEmpty())
			Expect(tagsByIP()).To(HaveKeyWithValue(address, BeEmpty()))
		})
	},
		Entry("a mistyped partition", fixture.Infrastructure+"/partitionID = partition-A"),
		Entry("a mistyped project", fixture.Infrastructure+"/projectID = "+project+"x"),
		Entry("an empty project", fixture.Infrastructure+"/projectID = ''"),
	)

	It("works with a token", func(ctx SpecContext) {
		sim.AddToken("editor", metalsim.RoleEdit)
		s.credentials = map[string][]byte{"metalAPIKey": []byte("editor")}
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(networks()).To(HaveLen(1))
	})

	DescribeTable("does not quote the secret when it reports", func(ctx SpecContext, key, value string, code gardencorev1beta1.ErrorCode) {
		sim.AddToken("viewer-token", metalsim.RoleView)
		s.credentials = map[string][]byte{key: []byte(value)}
		Expect(s.reconcile(ctx)).To(And(fixture.FailWith(code), Not(MatchError(ContainSubstring(value)))))
	},
		Entry("wrong credentials", "metalAPIHMac", "a-wrong-key", gardencorev1beta1.ErrorInfraUnauthenticated),
		Entry("a missing role", "metalAPIKey", "viewer-token", gardencorev1beta1.ErrorInfraUnauthorized),
		Entry("a secret without credentials", "password", "misplaced-key", gardencorev1beta1.ErrorConfigurationProblem),
	)

	It("reports an outage as retryable, and passes afterwards", func(ctx SpecContext) {
		injectOnce("", metalsim.RawReply(http.StatusBadGateway, "text/html", "<h1>Bad Gateway</h1>"))
		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableInfraDependencies, "HTTP 502"))
		Expect(s.infrastructure(ctx).Status.LastError.Codes).To(ConsistOf(gardencorev1beta1.ErrorRetryableInfraDependencies))
		Expect(s.reconcile(ctx)).To(Succeed())
	})

	It("does not wait for a metal-api that hangs while another shoot's call waits already", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Effect: metalsim.Hang()})
		call := func(ctx context.Context, namespace, projectID string) error {
			api, err := connector.For(namespace).Connect(sim.URL(), fixture.Credentials())
			if err != nil {
				return err
			}
			return api.CheckProject(ctx, projectID)
		}
		for _, namespace := range []string{"other", s.namespace} {
			short, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
			Expect(call(short, namespace, project)).To(MatchError(context.DeadlineExceeded))
			cancel()
		}
		// The call ends with the spec's context.
		go func() { _ = call(ctx, "other", "waiting") }()
		Eventually(ctx, sim.Calls).WithTimeout(time.Minute).Should(ContainElement(HaveField("ID", "waiting")))

		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableInfraDependencies, "not asked"))
	})
})
