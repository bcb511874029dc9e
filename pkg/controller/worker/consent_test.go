package worker_test

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

var _ = Describe("A consent", func() {
	var (
		s      testShoot
		garden client.Client
	)
	BeforeEach(func(ctx SpecContext) {
		s = newRunningShoot(ctx)
	})
	// Each call has a new actuator, as after a restart of the provider.
	actuator := func() *worker.Actuator {
		return worker.NewActuator(s.Manager(), worker.Options{Config: s.ControllerConfiguration, Metal: s.Connector, Garden: garden})
	}
	onShoot := func(shoot *gardencorev1beta1.Shoot) {
		metav1.SetMetaDataAnnotation(&shoot.ObjectMeta, metalv1alpha1.AnnotationAllowWipe, "true")
	}
	onPool := func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.Provider.Workers[0].Annotations = map[string]string{metalv1alpha1.AnnotationAllowWipe: "true"}
	}
	storeInGarden := func(shoot *gardencorev1beta1.Shoot) {
		garden = fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).WithObjects(shoot.DeepCopy()).Build()
	}
	// publish reports whether the first pool may be wiped.
	publish := func(ctx context.Context) bool {
		GinkgoHelper()
		Expect(s.SyncCluster(ctx)).To(Succeed())
		Expect(actuator().PublishConsent(ctx, s.Namespace)).To(Succeed())
		return metalv1alpha1.AllowsWipe(s.class(ctx, "default").Annotations)
	}

	DescribeTable("ends when it is withdrawn in the garden, and an outage does not bring it back, for", func(ctx SpecContext, consent func(*gardencorev1beta1.Shoot)) {
		withdrawn := s.Shoot.DeepCopy()
		withdrawn.Generation++
		consent(s.Shoot)
		storeInGarden(s.Shoot)
		Expect(publish(ctx)).To(BeTrue())
		s.becomeNode(ctx, "default", protection.Allowed)

		storeInGarden(withdrawn)
		Expect(actuator().LookForWithdrawal(ctx, s.Namespace)).To(HaveField("RequeueAfter", 20*time.Second))
		Expect(s.machine(ctx, "default").Annotations).To(HaveKeyWithValue(protection.AnnotationState, "Protected"))
		garden = inmemory.Unreachable()
		Expect(publish(ctx)).To(BeFalse())

		By("consenting again, which gardenlet copies with the next operation")
		s.Shoot.Generation += 2
		Expect(publish(ctx)).To(BeTrue())
	},
		Entry("the Shoot", onShoot),
		Entry("a pool", onPool),
	)

	DescribeTable("ends when a confined edit withdraws it between operations, for", func(ctx SpecContext, consent func(*gardencorev1beta1.Shoot)) {
		s.Shoot.Status.LastOperation.State = gardencorev1beta1.LastOperationStateSucceeded
		withdrawn := s.Shoot.DeepCopy()
		consent(s.Shoot)
		storeInGarden(s.Shoot)
		Expect(publish(ctx)).To(BeTrue())
		s.becomeNode(ctx, "default", protection.Allowed)
		state := func() string {
			Expect(actuator().LookForWithdrawal(ctx, s.Namespace)).To(HaveField("RequeueAfter", time.Minute))
			return s.machine(ctx, "default").Annotations[protection.AnnotationState]
		}
		Expect(state()).To(Equal("Allowed"))
		garden = inmemory.Unreachable()
		Expect(state()).To(Equal("Allowed"))

		storeInGarden(withdrawn)
		Expect(state()).To(Equal("Protected"))
		garden = inmemory.Unreachable()
		Expect(publish(ctx)).To(BeFalse())

		By("looking no more once the seed knows")
		s.Shoot.Annotations, s.Shoot.Spec = withdrawn.Annotations, withdrawn.Spec
		Expect(s.SyncCluster(ctx)).To(Succeed())
		Expect(actuator().LookForWithdrawal(ctx, s.Namespace)).To(BeZero())
	},
		Entry("the Shoot", onShoot),
		Entry("a pool", onPool),
	)

	It("is not written back by a Worker that lags behind its withdrawal", func(ctx SpecContext) {
		storeInGarden(s.Shoot)
		onPool(s.Shoot)

		w, cluster := s.Resources(ctx)
		Expect(actuator().Reconcile(s.WithTurns(ctx), logr.Discard(), w, cluster)).To(Succeed())
		Expect(s.deployment(ctx, "default").Spec.Template.Spec.NodeTemplateSpec.Annotations).NotTo(HaveKey(metalv1alpha1.AnnotationAllowWipe))
	})

	It("is not written for the first time by a Worker that lags behind the seed's Shoot", func(ctx SpecContext) {
		withdrawn := s.Shoot.DeepCopy()
		storeInGarden(withdrawn)
		onPool(s.Shoot)
		w, cluster := s.Resources(ctx)
		s.Shoot.Spec, cluster.Shoot = withdrawn.Spec, withdrawn
		Expect(s.SyncCluster(ctx)).To(Succeed())

		Expect(actuator().Reconcile(s.WithTurns(ctx), logr.Discard(), w, cluster)).To(Succeed())
		Expect(s.deployment(ctx, "default").Spec.Template.Spec.NodeTemplateSpec.Annotations).NotTo(HaveKey(metalv1alpha1.AnnotationAllowWipe))
	})

	It("starts no hibernation once it is withdrawn in the garden", func(ctx SpecContext) {
		s.becomeNode(ctx, "default", protection.Protected)
		s.Hibernate(true)
		storeInGarden(s.Shoot)
		onShoot(s.Shoot)

		w, cluster := s.Resources(ctx)
		Expect(actuator().Reconcile(s.WithTurns(ctx), logr.Discard(), w, cluster)).To(MatchError(ContainSubstring("(hibernation)")))
		Expect(s.Changes()).To(BeEmpty())
	})

	It("is taken only from the seed's copy of the Shoot", func(ctx SpecContext) {
		consenting := s.Shoot.DeepCopy()
		onShoot(consenting)
		storeInGarden(consenting)
		s.Shoot.Spec.Provider.Workers[1].Annotations = map[string]string{metalv1alpha1.AnnotationAllowWipe: "true"}
		Expect(publish(ctx)).To(BeFalse())

		onShoot(s.Shoot)
		s.Shoot.Status.LastOperation.State = gardencorev1beta1.LastOperationStateSucceeded
		Expect(publish(ctx)).To(BeTrue())
	})
})
