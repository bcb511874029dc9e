package protection_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = Describe("A pool's consent", func() {
	var (
		p pool
		w worker
	)
	BeforeEach(func(ctx SpecContext) {
		p = newPool(ctx, 1)
		w = p.addSet(ctx, "new", 1).addProtectedWorker(ctx, "node")
	})
	consenting, refusing := gardencorev1beta1.Worker{Name: "default", Annotations: map[string]string{allowWipe: "true"}}, gardencorev1beta1.Worker{Name: "default"}
	shoot := func(generation int64, pools ...gardencorev1beta1.Worker) *gardencorev1beta1.Shoot {
		return &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Generation: generation}, Spec: gardencorev1beta1.ShootSpec{Provider: gardencorev1beta1.Provider{Workers: pools}}}
	}
	allowing := func(s *gardencorev1beta1.Shoot) *gardencorev1beta1.Shoot {
		s.Annotations = consenting.Annotations
		return s
	}
	// publish takes the seed's Shoot and the garden's, which is nil in an outage.
	publish := func(ctx context.Context, inSeed, inGarden *gardencorev1beta1.Shoot) protection.State {
		GinkgoHelper()
		Expect(protection.Settings{Namespace: namespace, Shoot: inSeed, Newer: inGarden}.Publish(ctx, cluster, cluster)).To(Succeed())
		return states(ctx, w)[0]
	}
	// reconcileWorker does what Gardener's actuator does with a Worker whose pool consents.
	reconcileWorker := func(ctx context.Context) {
		GinkgoHelper()
		kube.Merge(ctx, cluster, p.deployment, `{"spec": {"template": {"spec": {"nodeTemplate": {"metadata": {"annotations": {"`+allowWipe+`": "true"}}}}}}}`)
	}

	It("outlasts the pool's removal, even one that the garden has before the Worker has the consent", func(ctx SpecContext) {
		publish(ctx, shoot(1, consenting), shoot(2))
		reconcileWorker(ctx)
		Expect(publish(ctx, shoot(2), shoot(2))).To(Equal(protection.Allowed))
	})

	It("stays withdrawn through an outdated Worker's reconcile and the pool's removal, and leaves nothing for a migration to carry", func(ctx SpecContext) {
		reconcileWorker(ctx)
		Expect(publish(ctx, shoot(1, consenting), shoot(2, refusing))).To(Equal(protection.Protected))
		reconcileWorker(ctx)
		Expect(publish(ctx, shoot(1, consenting), shoot(3))).To(Equal(protection.Protected))
		Expect(publish(ctx, shoot(3), nil)).To(Equal(protection.Protected))

		annotations(ctx, p.deployment)
		Expect(p.deployment.Spec.Template.Spec.NodeTemplateSpec.Annotations).To(BeEmpty())
	})

	It("stays withdrawn without the garden, although the Worker has not been reconciled since", func(ctx SpecContext) {
		reconcileWorker(ctx)
		publish(ctx, shoot(2, refusing), nil)
		reconcileWorker(ctx)
		Expect(publish(ctx, shoot(3), nil)).To(Equal(protection.Protected))
	})

	It("suspends the Shoot's consent until the next reconcile when a confined edit withdraws it", func(ctx SpecContext) {
		reconcileWorker(ctx)
		Expect(publish(ctx, allowing(shoot(1, consenting)), allowing(shoot(1, refusing)))).To(Equal(protection.Protected))
		Expect(publish(ctx, allowing(shoot(2, refusing)), nil)).To(Equal(protection.Allowed))
	})

	It("does not outlast the pool's removal if it had moved to the Shoot", func(ctx SpecContext) {
		reconcileWorker(ctx)
		Expect(publish(ctx, shoot(1, consenting), allowing(shoot(2, refusing)))).To(Equal(protection.Allowed))
		Expect(publish(ctx, shoot(1, consenting), allowing(shoot(3)))).To(Equal(protection.Allowed))
		Expect(publish(ctx, shoot(4), nil)).To(Equal(protection.Protected))
	})

	It("counts again when a confined edit gives it back", func(ctx SpecContext) {
		publish(ctx, shoot(1, consenting), shoot(1, refusing))
		Expect(publish(ctx, shoot(1, consenting), shoot(1, consenting))).To(Equal(protection.Allowed))
	})

	It("stays withdrawn in an outage of the garden if the edit was confined, until a later generation consents", func(ctx SpecContext) {
		Expect(publish(ctx, shoot(1, consenting), shoot(1, refusing))).To(Equal(protection.Protected))
		Expect(publish(ctx, shoot(1, consenting), nil)).To(Equal(protection.Protected))
		Expect(publish(ctx, shoot(2, consenting), nil)).To(Equal(protection.Allowed))
		Expect(annotations(ctx, p.deployment)).To(BeEmpty())
	})
})
