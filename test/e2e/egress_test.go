package e2e_test

import (
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// firewallCIDRs returns the addresses that metal-api has given the shoot's firewalls in the internet.
func (s *testShoot) firewallCIDRs() (cidrs []string) {
	for _, machine := range s.machines("firewall") {
		for _, network := range machine.Allocation.Networks {
			if *network.Networkid == internet {
				cidrs = append(cidrs, network.Ips[0]+"/32")
			}
		}
	}
	return cidrs
}

var _ = Describe("A Shoot's egress CIDRs", func() {
	It("are right in the garden at the end of its creation", long, func(ctx SpecContext) {
		files := smallShootFiles()
		in := startSandbox(ctx, sandbox.Options{Config: files.ControllerConfiguration, Garden: true})
		garden, object := in.Garden, files.Shoot
		object.Spec.Provider.Workers[0].Minimum = 1

		Expect(garden.Apply(ctx, files.Objects()...)).To(Succeed())
		Expect(garden.Await(ctx, object)).To(Succeed())
		s := &testShoot{Shoot: garden.InSeed(object), sandbox: in, project: "project-" + object.Name}
		Expect(object.Status.Networking.EgressCIDRs).To(And(HaveLen(1), Equal(s.firewallCIDRs())))
	})

	It("hold a new egress IP by the time that gardenlet copies them, and the ACL extension hears of it", func(ctx SpecContext) {
		s := newInfrastructureShoot(ctx, example())
		acl := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "acl"}}
		acl.Spec.Type = "acl"
		Expect(landscape.Seed.Create(ctx, acl)).To(Succeed())
		address := s.allocateIP("static")
		s.setEgressIPs(address)

		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.Object().Status.Networking.EgressCIDRs).To(ConsistOf(address + "/32"))
		Eventually(landscape.ProviderRequests).Should(ContainElement(And(
			HaveField("Verb", "patch"), HaveField("RequestURI", ContainSubstring(s.Namespace+"/extensions/acl")),
		)))
	})
})
