package firewall_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

var _ = Describe("A firewall whose shoot moves to another seed", func() {
	var (
		s    *testShoot
		name string
	)
	BeforeEach(func(ctx SpecContext) {
		s = newRunningShoot(ctx)
		name = s.Firewalls(ctx)[0].Name
	})
	infrastructure := func(ctx context.Context) *extensionsv1alpha1.Infrastructure {
		GinkgoHelper()
		return kube.Read[extensionsv1alpha1.Infrastructure](ctx, s.Seed, s.Namespace, s.Shoot.Name)
	}
	stored := func(ctx context.Context) (firewall.State, error) { return firewall.ReadState(infrastructure(ctx)) }

	It("is stored in place of a stale one, without its tokens, and stays allocated", func(ctx SpecContext) {
		stale := infrastructure(ctx)
		stale.Status.State = &runtime.RawExtension{Raw: []byte(`{"firewalls": ["metadata: {name: long-gone}"]}`)}
		Expect(s.Client.Status().Update(ctx, stale)).To(Succeed())

		s.migrate(ctx)

		s.Settle(ctx)
		s.expectNoObjects(ctx)
		Expect(stored(ctx)).To(ConsistOf(And(HaveField("Name", name), HaveField("Spec.Userdata", ""))))
		Expect(s.Changes()).To(BeEmpty())
		Expect(s.Events()).To(ContainElement(shootenv.Event("FirewallReleased", name)))
		Expect(s.Seed.Get(ctx, client.ObjectKeyFromObject(s.Webhooks()), s.Webhooks())).To(Succeed())
	})

	It("is stored with its successor in a roll, and both stay when a retry finds only one", func(ctx SpecContext) {
		s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.Image = olderImage })
		Expect(s.reconcile(ctx)).To(Succeed())
		leftover := s.Firewalls(ctx)[0]
		s.migrate(ctx)
		both, err := stored(ctx)
		Expect(both, err).To(HaveLen(2))

		leftover.ObjectMeta = metav1.ObjectMeta{Name: leftover.Name, Labels: leftover.Labels}
		Expect(s.Client.Create(ctx, &leftover)).To(Succeed())
		s.migrate(ctx)

		s.expectNoObjects(ctx)
		Expect(stored(ctx)).To(Equal(both))
		Expect(s.Metal.Firewalls()).To(HaveLen(2))
	})

	It("asks the ControlPlane to wake firewall-controller-manager, and goes on without it if that fails", func(ctx SpecContext) {
		Expect(s.DeployControlPlane(ctx)).To(Succeed())
		Expect(kubernetesutils.ScaleDeployment(ctx, s.Seed, client.ObjectKey{Namespace: s.Namespace, Name: firewallmanager.Name}, 0)).To(Succeed())

		s.migrate(ctx)

		Expect(kube.Read[extensionsv1alpha1.ControlPlane](ctx, s.Seed, s.Namespace, s.Shoot.Name).Annotations).To(HaveKeyWithValue("gardener.cloud/operation", "reconcile"))
		Expect(s.Seed.Delete(ctx, s.Webhooks())).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		s.expectNoObjects(ctx)
		Expect(s.Changes()).To(BeEmpty())
	})

	It("is adopted, and freed only when its replacement is ready", func(ctx SpecContext) {
		s.move(ctx)
		allow := s.Refuse(metalsim.AllocateFirewall, noMachine)
		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorInfraResourcesDepleted, "for the firewall in partition"))
		Expect(s.Changes()).To(BeEmpty())

		allow()
		s.Settle(ctx)
		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
		Expect(s.Events()).To(HaveExactElements(shootenv.Event("FirewallAdopted", name), shootenv.Event("FirewallRolling", name)))
	})

	It("is not joined by another if it has lost its tag, and is adopted by the tag without any state", func(ctx SpecContext) {
		s.move(ctx)
		s.State.Spec.Extensions = nil
		lost := infrastructure(ctx)
		lost.Status.State = nil
		Expect(s.Client.Status().Update(ctx, lost)).To(Succeed())
		setTag := func(tag string) {
			GinkgoHelper()
			request := &models.V1MachineUpdateRequest{ID: s.Metal.Firewalls()[0].ID, Tags: []string{tag}}
			Expect(s.Metal.Client().Machine().UpdateMachine(machine.NewUpdateMachineParams().WithBody(request), nil)).Error().NotTo(HaveOccurred())
		}

		setTag("untagged")
		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorInfraDependencies, "lacks the tag "+s.Owner.Tag()))
		s.expectNoObjects(ctx)

		setTag(s.Owner.Tag())
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
	})

	It("is adopted although the search by its tag answers with an empty list", func(ctx SpecContext) {
		s.move(ctx)
		s.Metal.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Times: 1, Effect: metalsim.EmptyList()})

		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
		Expect(s.Events()).To(ContainElement(shootenv.Event("FirewallAdopted", name)))
	})

	Context("while hibernated", func() {
		BeforeEach(func(ctx SpecContext) {
			s.Hibernate(true)
			s.move(ctx)
			Expect(s.reconcile(ctx)).To(Succeed())
			s.expectNoObjects(ctx)
		})

		It("stays in the state through a second move, and is replaced once at the wake-up, with an image requested meanwhile", func(ctx SpecContext) {
			const newer = "firewall-ubuntu-3.0.20261001"
			s.publishImage(newer)
			s.requestImageUpdate(0)
			s.move(ctx)
			Expect(stored(ctx)).To(ConsistOf(HaveField("Name", name)))

			s.Hibernate(false)
			Expect(s.reconcile(ctx)).To(Succeed())

			s.Settle(ctx)
			Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
			Expect(s.Metal.Firewalls()).To(ConsistOf(haveImage(newer)))
		})

		It("is freed in a deletion, although it has no object", func(ctx SpecContext) {
			Expect(s.delete(ctx)).To(Succeed())
			s.expectNoObjects(ctx)
			Expect(s.Changes()).To(HaveExactElements(metalsim.FreeMachine))
		})
	})
})
