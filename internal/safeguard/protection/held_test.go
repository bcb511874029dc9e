package protection_test

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = Describe("The provider", func() {
	var (
		p        pool
		settings protection.Settings
	)
	BeforeEach(func(ctx SpecContext) {
		p, settings = newPool(ctx, 1), protection.Settings{Namespace: namespace, Shoot: &gardencorev1beta1.Shoot{}}
		settings.Shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{{Name: "default"}}
	})
	held := func(ctx context.Context) (protection.Holds, error) { return settings.Held(ctx, cluster) }

	DescribeTable("passes on, and takes back before it returns, the consent of", func(ctx SpecContext, allow func(*protection.Settings)) {
		w := p.addSet(ctx, "old", 1).addProtectedWorker(ctx, "node")
		sync(ctx)
		allowing := protection.Settings{Namespace: namespace, Shoot: settings.Shoot.DeepCopy()}
		allow(&allowing)
		Expect(allowing.Held(ctx, cluster)).To(BeEmpty())
		Expect(allowing.Publish(ctx, cluster, cluster)).To(Succeed())
		Expect(states(ctx, w)).To(HaveEach(protection.Allowed))

		Expect(settings.Publish(ctx, cluster, cluster)).To(Succeed())
		Expect(w.state(ctx)).To(Equal(protection.Protected))
		Expect(held(ctx)).To(ConsistOf(HaveField("Cause", protection.Roll)))
	},
		Entry("the Shoot", func(w *protection.Settings) { w.Shoot.Annotations = map[string]string{allowWipe: "true"} }),
		Entry("a pool", func(w *protection.Settings) {
			w.Shoot.Spec.Provider.Workers[0].Annotations = map[string]string{allowWipe: "true"}
		}),
		Entry("the Shoot's deletion", func(w *protection.Settings) { w.Shoot.DeletionTimestamp = new(metav1.Now()) }),
		Entry("the operator", func(w *protection.Settings) { w.Disabled = true }),
	)

	It("does not take one pool's consent for that of another with a longer name", func(ctx SpecContext) {
		w := p.addSet(ctx, "new", 1).addProtectedWorker(ctx, "node")
		settings.Shoot.Spec.Provider.Workers = append(settings.Shoot.Spec.Provider.Workers, gardencorev1beta1.Worker{Name: "default-new", Annotations: map[string]string{allowWipe: "true"}})
		Expect(settings.Publish(ctx, cluster, cluster)).To(Succeed())
		Expect(states(ctx, w)).To(HaveEach(protection.Protected))
	})

	It("reports a scale-down only if no other node can go", func(ctx SpecContext) {
		current := p.addSet(ctx, "new", 2)
		current.addProtectedWorker(ctx, "a")
		current.addWorker(ctx, "b")
		sync(ctx)
		Expect(held(ctx)).To(BeEmpty())

		kube.Merge(ctx, cluster, p.deployment, `{"spec": {"replicas": 0}}`)
		Expect(held(ctx)).To(WithTransform(protection.Holds.String, And(
			ContainSubstring("1 node(s) wait"), ContainSubstring("a in pool default (scale-down) holds default/data-a"), ContainSubstring("kubectl annotate node a "+allowWipe+"=true"))))
	})

	It("reports a scale-down whose only other node is preserved, since that goes last", func(ctx SpecContext) {
		current := p.addSet(ctx, "new", 1)
		current.addProtectedWorker(ctx, "a")
		current.addWorker(ctx, "b").preserve(ctx, time.Hour)
		sync(ctx)
		Expect(held(ctx)).To(ConsistOf(And(HaveField("Machine.Name", "a"), HaveField("Cause", protection.ScaleDown))))
	})

	It("does not ask for consent to a preserved node that a scale-down would not take", func(ctx SpecContext) {
		current := p.addSet(ctx, "new", 1)
		current.addProtectedWorker(ctx, "a")
		current.addProtectedWorker(ctx, "b").preserve(ctx, time.Hour)
		sync(ctx)
		Expect(held(ctx)).To(ConsistOf(HaveField("Machine.Name", "a")))
	})

	It("reports a failed node when its preservation has ended", func(ctx SpecContext) {
		w := p.addSet(ctx, "new", 1).addProtectedWorker(ctx, "node")
		sync(ctx)
		w.setPhase(ctx, machinev1alpha1.MachineFailed)
		w.preserve(ctx, time.Hour)
		Expect(held(ctx)).To(BeEmpty())
		w.preserve(ctx, -time.Minute)
		Expect(held(ctx)).To(ConsistOf(HaveField("Cause", protection.Timeout)))
	})

	It("reports only the surge node of a roll that was undone", func(ctx SpecContext) {
		p.addSet(ctx, "new", 0).addProtectedWorker(ctx, "staying")
		p.addSet(ctx, "undone", 1).addProtectedWorker(ctx, "surge")
		sync(ctx)
		Expect(held(ctx)).To(ConsistOf(HaveField("Machine.Name", "surge")))
	})

	It("does not report an in-place update", func(ctx SpecContext) {
		p.addSet(ctx, "old", 1).addProtectedWorker(ctx, "node")
		kube.Merge(ctx, cluster, p.deployment, `{"spec": {"strategy": {"type": "InPlaceUpdate"}}}`)
		sync(ctx)
		Expect(held(ctx)).To(BeEmpty())
	})

	It("reports a node whose volumes were never checked", func(ctx SpecContext) {
		p.addSet(ctx, "old", 1).addWorker(ctx, "node")
		Expect(held(ctx)).To(WithTransform(protection.Holds.String, ContainSubstring("not checked yet")))
	})
})
