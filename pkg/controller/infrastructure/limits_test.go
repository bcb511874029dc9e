package infrastructure_test

import (
	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("The limits of an Infrastructure's credentials", func() {
	BeforeEach(func() {
		Expect(sim.AddNetwork(metalsim.Network{ID: "mpls"})).To(Succeed())
		s.credentials["allowedProjectIDs"], s.credentials["allowedNetworkIDs"] = []byte(project), []byte(fixture.Internet)
	})

	DescribeTable("refuse a new shoot before metal-api is asked, and let it be deleted, with", func(ctx SpecContext, key, value, field string) {
		s.credentials[key] = []byte(value)
		sim.ResetCalls()
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem(field + ": Forbidden"))
		Expect(sim.Calls()).To(BeEmpty())
		Expect(s.delete(ctx)).To(Succeed())
	},
		Entry("another project", "allowedProjectIDs", fixture.Project, "spec.provider.infrastructureConfig.projectID"),
		Entry("another network", "allowedNetworkIDs", "mpls", "spec.provider.infrastructureConfig.firewall.networks[0]"),
		Entry("a weaker isolation", "minimumNetworkAccessType", "restricted", "spec.provider.controlPlaneConfig.networkAccessType"),
		Entry("an empty limit", "allowedProjectIDs", "", "projectID"),
		Entry("a misspelt limit", "allowedProjects", project, "projectID"),
	)

	It("keep a shoot in its own project from another's node network, which admission cannot see", func(ctx SpecContext) {
		Expect(sim.AddNetwork(metalsim.Network{ID: "theirs", Private: true, ProjectID: fixture.Project, PartitionID: fixture.Partition, Prefixes: []string{"10.0.64.0/22"}})).To(Succeed())
		s.edit(nodesField + " = 10.0.64.0/22")
		Expect(s.reconcile(ctx)).To(And(fixture.BeAConfigurationProblem("spec.networking.nodes"), Not(MatchError(ContainSubstring("Forbidden")))))
		Expect(changes()).To(BeEmpty())
	})

	It("keep a shoot from another project's egress IP in a common network, which admission cannot see", func(ctx SpecContext) {
		s.setEgressIPs(fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "static"))
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem(
			"spec.provider.infrastructureConfig.firewall.egressRules[0].ips[0]: Invalid value", "is not allocated in project "+project))
		Expect(changes()).To(BeEmpty())
	})

	It("refuse a shoot that has a node network but never had a firewall, and let it be deleted", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		s.credentials["allowedProjectIDs"], s.credentials["minimumNetworkAccessType"] = []byte(fixture.Project), []byte("forbidden")
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("projectID: Forbidden", "networkAccessType: Forbidden"))
		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(BeEmpty())
	})

	DescribeTable("take nothing from a running shoot, and leave out what it adds, once they are", func(ctx SpecContext, networkIDs string) {
		Expect(s.reconcile(ctx)).To(Succeed())
		s.addFirewallDeployment(ctx, fixture.Size, fixture.FirewallImage)
		s.credentials["allowedProjectIDs"], s.credentials["allowedNetworkIDs"] = []byte(fixture.Project), []byte(networkIDs)
		s.credentials["minimumNetworkAccessType"] = []byte("forbidden")
		Expect(s.reconcile(ctx)).To(Succeed())

		s.edit(fixture.Firewall + "/networks/- = mpls")
		s.setEgressIPs(allocateIP("static"))
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(tagsByIP()).To(HaveEach(BeEmpty()))

		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(BeEmpty())
	},
		Entry("tighter", "storage"),
		Entry("faulty", ""),
	)

	It("do not bring back an egress IP that the Shoot has dropped and that is gone", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		s.addFirewallDeployment(ctx, fixture.Size, fixture.FirewallImage)
		deployment, err := firewall.Get(ctx, seed, s.namespace)
		Expect(err).NotTo(HaveOccurred())
		deployment.Spec.Template.Spec.EgressRules = []firewallv2.EgressRuleSNAT{{NetworkID: fixture.Internet, IPs: []string{"203.0.113.77"}}}
		Expect(seed.Update(ctx, deployment)).To(Succeed())

		s.setEgressIPs(allocateIP("static"))
		s.credentials["allowedNetworkIDs"] = []byte("storage")
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(tagsByIP()).To(HaveEach(BeEmpty()))
	})

	DescribeTable("let a shoot be restored with the egress IP that it has, though only metal-api knows its firewall", func(ctx SpecContext, hibernated string) {
		s.edit(nodesField+" = 10.0.64.0/22", "/status/networking/nodes = [10.0.64.0/22]", "/spec/hibernation = {enabled: "+hibernated+"}")
		addFirewallWith([]string{addNetwork(s.id, "10.0.64.0/22"), fixture.Internet}, s.clusterTag())
		held, added := allocateIP("static", s.egressTag()), allocateIP("static")
		s.setEgressIPs(added)
		s.edit(fixture.Firewall + "/networks/- = mpls")
		s.credentials["allowedProjectIDs"], s.credentials["allowedNetworkIDs"] = []byte(fixture.Project), []byte("storage")
		Expect(s.run(ctx, "restore")).To(Succeed())
		Expect(changes()).To(BeEmpty())
		Expect(s.infrastructure(ctx).Status.EgressCIDRs).To(ConsistOf(held + "/32"))

		By("keeping that list when the firewall's addresses are published")
		cluster, err := extensionscontroller.GetCluster(ctx, seed, s.namespace)
		Expect(err).NotTo(HaveOccurred())
		publish := func() []string {
			Expect(egress.Publisher{Seed: seed.Client, Live: seed.Client}.Publish(ctx, cluster, &firewallv2.FirewallDeployment{})).To(Succeed())
			return s.infrastructure(ctx).Status.EgressCIDRs
		}
		Expect(publish()).To(ConsistOf(held + "/32"))

		By("applying the edit once it is allowed")
		s.credentials = fixture.Credentials()
		s.edit("/spec/hibernation = {enabled: false}")
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(tagsByIP()).To(HaveKeyWithValue(added, ConsistOf(s.egressTag())))
		Expect(publish()).To(ContainElement(added + "/32"))
	},
		Entry("awake", "false"),
		Entry("hibernated", "true"),
	)
})
