package infrastructure_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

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

	It("keep a shoot from another project's node network and egress IP, which admission cannot see", func(ctx SpecContext) {
		Expect(sim.AddNetwork(metalsim.Network{ID: "theirs", Private: true, ProjectID: fixture.Project, PartitionID: fixture.Partition, Prefixes: []string{"10.0.64.0/22"}})).To(Succeed())
		s.edit(nodesField + " = 10.0.64.0/22")
		s.setEgressIPs(fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "static"))
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("spec.networking.nodes", "firewall.egressRules[0].ips[0]"))
		Expect(changes()).To(BeEmpty())
	})

	DescribeTable("take nothing from a running shoot, but let it add nothing, once they are", func(ctx SpecContext, networkIDs string) {
		Expect(s.reconcile(ctx)).To(Succeed())
		s.addFirewallDeployment(ctx, fixture.Size, fixture.FirewallImage)
		s.credentials["allowedProjectIDs"], s.credentials["allowedNetworkIDs"] = []byte(fixture.Project), []byte(networkIDs)
		s.credentials["minimumNetworkAccessType"] = []byte("forbidden")
		Expect(s.reconcile(ctx)).To(Succeed())

		s.edit(fixture.Firewall + "/networks/- = mpls")
		s.setEgressIPs(allocateIP("static"))
		Expect(s.reconcile(ctx)).To(And(
			fixture.BeAConfigurationProblem("firewall.networks[1]: Forbidden", "egressRules[0].ips[0]: Forbidden"),
			Not(MatchError(ContainSubstring("networks[0]")))))
		Expect(tagsByIP()).To(HaveEach(BeEmpty()))

		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(BeEmpty())
	},
		Entry("tighter", "storage"),
		Entry("faulty", ""),
	)

	It("let a shoot be restored whose firewall only metal-api knows", func(ctx SpecContext) {
		s.edit(nodesField+" = 10.0.64.0/22", "/status/networking/nodes = [10.0.64.0/22]")
		addFirewallWith([]string{addNetwork(s.id, "10.0.64.0/22"), fixture.Internet}, s.clusterTag())
		s.credentials["allowedProjectIDs"], s.credentials["allowedNetworkIDs"] = []byte(fixture.Project), []byte("mpls")
		Expect(s.run(ctx, "restore")).To(Succeed())
	})
})
