package firewall_test

import (
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

var _ = Describe("A new shoot's firewall", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newShoot(ctx) })

	It("is allocated once, and not written again", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		s.Settle(ctx)
		before := s.FirewallDeployment(ctx)

		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.FirewallDeployment(ctx)).To(Equal(before))
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall))
		Expect(s.Events()).To(ConsistOf(shootenv.Event("FirewallRequested", fixture.FirewallImage, fixture.Internet)))
	})

	It("has its address in the garden when the reconcile ends", func(ctx SpecContext) {
		s.Shoot.Status.Networking = &gardencorev1beta1.NetworkingStatus{}
		inGarden := s.Shoot.DeepCopy()
		s.garden = fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).WithObjects(inGarden).WithStatusSubresource(inGarden).Build()

		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.garden.Get(ctx, client.ObjectKeyFromObject(inGarden), inGarden)).To(Succeed())
		Expect(inGarden.Status.Networking.EgressCIDRs).To(HaveLen(1))
		Expect(s.Metal.Firewalls()[0].Allocation.Networks).To(ContainElement(And(
			HaveField("Networkid", HaveValue(Equal(fixture.Internet))), HaveField("Ips", ConsistOf(strings.TrimSuffix(inGarden.Status.Networking.EgressCIDRs[0], "/32"))),
		)))
	})

	It("is not requested before firewall-controller-manager's webhooks are registered", func(ctx SpecContext) {
		Expect(s.Seed.Delete(ctx, s.Webhooks())).To(Succeed())
		Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("waiting for the webhooks of firewall-controller-manager")))
		s.expectNoObjects(ctx)
	})

	It("is not requested beside another shoot's, which a deletion then leaves alone", func(ctx SpecContext) {
		s.allocateFirewall("neighbour", metal.Owner{ID: "neighbour"}.Tag())

		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("belongs to another shoot, whose firewall neighbour"))
		s.expectNoObjects(ctx)

		Expect(s.delete(ctx)).To(Succeed())
		Expect(s.Changes()).To(BeEmpty())
	})

	It("is requested only at the wake-up of a shoot that is created hibernated", func(ctx SpecContext) {
		s.Hibernate(true)
		Expect(s.reconcile(ctx)).To(Succeed())
		s.expectNoObjects(ctx)

		s.Hibernate(false)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall))
	})
})

var _ = Describe("A running firewall", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newRunningShoot(ctx) })

	It("gets no change during hibernation, and all at the wake-up", func(ctx SpecContext) {
		s.Hibernate(true)
		s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.LogAcceptedConnections = true })
		before := s.FirewallDeployment(ctx)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.FirewallDeployment(ctx)).To(Equal(before))
		Expect(s.Metal.Calls()).To(BeEmpty())

		s.Hibernate(false)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.FirewallDeployment(ctx).Spec.Template.Spec.LogAcceptedConnections).To(BeTrue())
		Expect(s.Changes()).To(BeEmpty())
	})

	It("is rolled only after its access to the seed is renewed", func(ctx SpecContext) {
		former := s.Token(ctx)
		s.EndToken(ctx)
		s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.Image = olderImage })

		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.Token(ctx)).NotTo(Equal(former))
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall))
		Expect(s.Metal.Firewalls()).To(ContainElement(And(haveImage(olderImage), HaveField("Allocation.UserData", ContainSubstring(s.Token(ctx))))))
		Expect(s.Events()).To(ContainElement(shootenv.Event("FirewallRolling", "image from "+fixture.FirewallImage+" to "+olderImage)))
	})

	It("has its replacement's address in the garden when the reconcile that rolls it ends", func(ctx SpecContext) {
		addressOf := func(image string) string {
			GinkgoHelper()
			var machine *models.V1MachineResponse
			var network *models.V1MachineNetwork
			Expect(s.Metal.Firewalls()).To(ContainElement(haveImage(image), &machine))
			Expect(machine.Allocation.Networks).To(ContainElement(HaveField("Networkid", HaveValue(Equal(fixture.Internet))), &network))
			return network.Ips[0] + "/32"
		}
		former := addressOf(fixture.FirewallImage)
		s.Shoot.Status.Networking = &gardencorev1beta1.NetworkingStatus{EgressCIDRs: []string{former}}
		inGarden := s.Shoot.DeepCopy()
		s.garden = fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).WithObjects(inGarden).WithStatusSubresource(inGarden).Build()
		s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.Image = olderImage })

		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.garden.Get(ctx, client.ObjectKeyFromObject(inGarden), inGarden)).To(Succeed())
		Expect(inGarden.Status.Networking.EgressCIDRs).To(ConsistOf(former, addressOf(olderImage)), "the former firewall forwards until the new one is ready")
	})

	It("gets a newer image once for each request, and only if there is one", func(ctx SpecContext) {
		const newer = "firewall-ubuntu-3.0.20261001"
		expectImage := func(id string) {
			GinkgoHelper()
			Expect(s.reconcile(ctx)).To(Succeed())
			s.Settle(ctx)
			Expect(s.Metal.Firewalls()).To(ConsistOf(haveImage(id)))
		}
		s.requestImageUpdate(time.Minute)
		expectImage(fixture.FirewallImage)
		s.publishImage(newer)
		expectImage(fixture.FirewallImage)
		s.requestImageUpdate(0)
		expectImage(newer)
		expectImage(newer)
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
	})

	It("keeps Recreate when the field is removed, and says so", func(ctx SpecContext) {
		for _, strategy := range []metalv1alpha1.FirewallUpdateStrategy{metalv1alpha1.FirewallRecreate, ""} {
			s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.UpdateStrategy = strategy })
			Expect(s.reconcile(ctx)).To(Succeed())
			Expect(s.FirewallDeployment(ctx).Spec.Strategy).To(Equal(firewallv2.StrategyRecreate))
		}
		Expect(s.Events()).To(ContainElement(shootenv.Event("FirewallStrategyKept", "is not set")))
	})

	It("has its controller restarted once in a CA rotation", func(ctx SpecContext) {
		Expect(s.BeginCARotation(ctx)).To(Succeed())

		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.Firewalls(ctx)).To(ConsistOf(HaveField("Annotations", HaveKeyWithValue(firewallv2.FirewallRestartSystemdServicesAnnotation, "firewall-controller"))))
		Expect(s.Events()).To(HaveExactElements(shootenv.Event("FirewallRequested"), shootenv.Event("FirewallRestarted")))
	})

	It("is freed before the deletion returns", func(ctx SpecContext) {
		Expect(s.delete(ctx)).To(Succeed())
		s.expectNoObjects(ctx)
		Expect(s.Metal.Firewalls()).To(BeEmpty())
		Expect(s.Events()).To(ContainElement(shootenv.Event("FirewallDeleted")))
	})

	It("stays allocated in a deletion by force, also if its objects are half deleted", func(ctx SpecContext) {
		Expect(s.Client.Delete(ctx, s.FirewallDeployment(ctx))).To(Succeed())

		Expect(s.firewalls(ctx).ForceDelete(s.WithTurns(ctx))).To(Succeed())

		s.expectNoObjects(ctx)
		Expect(s.Metal.Calls()).To(BeEmpty())
		Expect(s.Seed.Delete(ctx, s.Webhooks())).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
})
