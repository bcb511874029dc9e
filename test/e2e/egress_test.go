package e2e_test

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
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
	It("are right in the garden after its creation, an edit and a roll of its firewall", long, func(ctx SpecContext) {
		files, err := sandbox.ReadFiles(examples)
		Expect(err).NotTo(HaveOccurred())
		in := startSandbox(ctx, sandbox.Options{Config: files.ControllerConfiguration, Garden: true})
		garden, object, m := in.Garden, files.Shoot, small(example())
		object.Name, object.Spec.Provider = m.Shoot.Name, m.Shoot.Spec.Provider
		published := func(ctx context.Context) []string {
			return read[gardencorev1beta1.Shoot](ctx, garden.Client, client.ObjectKeyFromObject(object)).Status.Networking.EgressCIDRs
		}

		By("creating it")
		Expect(garden.Apply(ctx, files.Objects()...)).To(Succeed())
		Expect(garden.Await(ctx, object)).To(Succeed())
		s := &testShoot{Shoot: garden.InSeed(object), sandbox: in, project: "project-" + object.Name}
		first := s.firewallCIDRs()
		Expect(object.Status.Networking.EgressCIDRs).To(And(HaveLen(1), Equal(first)))

		By("adding an egress IP and a standby firewall")
		address, patch := s.allocateIP("static"), client.MergeFrom(object.DeepCopy())
		m.Shoot = object
		Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.EgressRules = []metalv1alpha1.EgressRule{{NetworkID: internet, IPs: []string{address}}}
			config.Firewall.Replicas = new(int32(2))
		})).To(Succeed())
		Expect(garden.Client.Patch(ctx, object, patch)).To(Succeed())
		Expect(garden.Await(ctx, object)).To(Succeed())
		second := s.firewallCIDRs()
		Expect(object.Status.Networking.EgressCIDRs).To(And(HaveLen(3), ConsistOf(append(second, address+"/32"))))

		By("rolling the firewalls between two reconciles")
		s.rollFirewalls(ctx)
		Eventually(s.firewallCIDRs).Should(And(HaveLen(2), Not(ContainElement(BeElementOf(second)))))
		Eventually(ctx, published).Should(ConsistOf(append(s.firewallCIDRs(), address+"/32")))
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
		Expect(landscape.ProviderRequests()).To(ContainElement(And(
			HaveField("Verb", "patch"), HaveField("RequestURI", ContainSubstring(s.Namespace+"/extensions/acl")),
		)))
	})

	It("outlast a restore, during which the new seed has no Firewall yet", func(ctx SpecContext) {
		s := newInfrastructureShoot(ctx, example())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		running := []string{"192.0.2.1/32"}
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Status.Networking.EgressCIDRs = slices.Clone(running) })
		// This flow brings the Cluster resource up to date, and leaves the Infrastructure alone.
		Expect(s.ReconcileOperatingSystemConfigs(ctx)).To(Succeed())

		Expect(landscape.Seed.Patch(ctx, s.infrastructure(ctx), mergePatch(`{"metadata": {"annotations": {"`+v1beta1constants.GardenerOperation+`": "restore"}}}`))).To(Succeed())
		Eventually(ctx, s.infrastructure).WithTimeout(time.Minute).Should(HaveField("Status.EgressCIDRs", running))
	})
})
