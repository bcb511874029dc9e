package e2e_test

import (
	"context"
	"os"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

var _ = Describe("A shoot that moves in its sleep", Ordered, long, func() {
	const firstImage, newerImage = "firewall-asleep-3.0.1", "firewall-asleep-3.0.2"
	var (
		s            *testShoot
		other        *sandbox.Sandbox
		environments []string
		bastion      *testBastion
	)
	moveAsleep := func(ctx context.Context, destination *sandbox.Sandbox, leavingAs string, spareIPs ...string) {
		GinkgoHelper()
		name := *s.machines("firewall")[0].Allocation.Name
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = leavingAs })
		s.migrateTo(ctx, destination, spareIPs...)
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = s.project })
		writes := s.firewallWrites()
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.storedFirewalls(ctx)).To(ConsistOf(HaveField("Name", name)))
		Expect(s.firewallWrites()).To(Equal(writes))
		Expect(changes(landscape.Metal, spareIPs...)).To(BeEmpty())
	}

	BeforeAll(func(ctx SpecContext) {
		other, s = addSeed(ctx), newShoot(ctx, landscape, example("forbidden"))
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Provider.Workers[0].Minimum = 0 })
		s.editControlPlane(func(config *metalv1alpha1.ControlPlaneConfig) {
			config.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{DefaultExternalNetwork: new("internet")}
		})
		publishFirewallImage(firstImage)
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.Firewall.Image = firstImage })
		s.UpdateManifests(func(m *sandbox.Manifests) { allowIngress(m.CloudProfile, office, serviceIPs) })
		s.addStrictAudit()
		s.setExtension(environmentsType, exampleEnvironments())
		Expect(s.Reconcile(ctx)).To(Succeed())
		environments = s.environmentObjects(ctx)
	})

	It("hibernates only once metal-api has said that no worker is left", func(ctx SpecContext) {
		endOutage := outage()
		s.hibernate(true)
		s.expectStall(ctx, gardencorev1beta1.ErrorRetryableInfraDependencies, "searching for the shoot's workers")
		endOutage()
		Expect(s.Reconcile(ctx)).To(Succeed())
	})

	It("wakes the firewall's manager to leave, and only keeps the state on arrival", func(ctx SpecContext) {
		publishFirewallImage(newerImage)
		s.requestFirewallUpdate(0)
		moveAsleep(ctx, other, s.project)
		Expect(os.ReadFile(landscape.Provider.LogFile)).NotTo(MatchRegexp("Migrating without.*" + s.Namespace))
	})

	It("keeps that state through a second move", func(ctx SpecContext) {
		moveAsleep(ctx, landscape, s.project)
		Expect(s.State.Spec.Extensions).To(ContainElement(HaveField("State", HaveValue(HaveField("Raw", ContainSubstring(`"deletable":["shop-preview"]`))))))
	})

	It("adopts its firewall at the wake-up, and replaces it once, with the image requested meanwhile, before it allocates a node", func(ctx SpecContext) {
		s.hibernate(false)
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Provider.Workers[0].Minimum = 1 })

		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectReadyNodes(ctx, 1)
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine, metalsim.AllocateMachine))
		Expect(s.machines("firewall")).To(ConsistOf(HaveField("Allocation.Image.ID", HaveValue(Equal(newerImage)))))
		s.expectFirewallToReport(ctx)
		s.expectAudited(ctx)
		Expect(s.environmentObjects(ctx)).To(Equal(environments))
	})

	It("closes a Bastion whose IP is outside the allowed networks", func(ctx SpecContext) {
		bastion = s.newBastion(ctx, office).expectReady(ctx)
		s.expectClosedOutsideAllowedNetworks(ctx, bastion)
	})

	It("frees a firewall that has no object, and a Bastion's IP, when it is deleted before it wakes up", func(ctx SpecContext) {
		s.hibernate(true)
		Expect(s.Reconcile(ctx)).To(Succeed())
		bastion.expectDeleted(ctx)
		// metal-ccm wakes up for the move, and may or may not get to the Bastion's IP.
		moveAsleep(ctx, other, "a-mistake", bastion.Status.Ingress.IP)
		Expect(os.ReadFile(landscape.Provider.LogFile)).NotTo(MatchRegexp("Migrating without.*" + s.Namespace))

		Expect(s.Delete(ctx)).To(Succeed())

		s.expectNothingLeft()
		s.expectNothingInSeed(ctx)
	})
})
