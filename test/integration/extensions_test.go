package integration_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// One shoot serves all that is optional, since each creation takes a minute.
var _ = Describe("A shoot with extras", Ordered, func() {
	var s *testShoot
	shoot := func() *testShoot { return s }

	BeforeAll(func(ctx SpecContext) {
		s = newShoot(ctx, landscape, small(example()))
		Expect(s.Reconcile(ctx)).To(Succeed())
	})

	Describe("has Bastions that", func() { bastionSpecs(shoot) })

	Describe("in hibernation", func() {
		var woken, abandoned *testBastion

		It("lets its Bastions go without waiting, and gets no new one", func(ctx SpecContext) {
			woken = s.newBastion(ctx, office).expectReady(ctx)
			s.hibernate(true)
			Expect(s.Reconcile(ctx)).To(Succeed())

			woken.expectDeleted(ctx)
			Expect(s.ips()).To(HaveKey(woken.Status.Ingress.IP))
			s.newBastion(ctx, office).expectRefused(ctx, "hibernated")
		})

		It("loses their Services and IPs at the wake-up", func(ctx SpecContext) {
			s.hibernate(false)
			Expect(s.Reconcile(ctx)).To(Succeed())

			Eventually(s.ips).ShouldNot(HaveKey(woken.Status.Ingress.IP))
			Eventually(ctx, s.Client.Get).WithArguments(woken.inShoot(), &corev1.Service{}).Should(MatchError(ContainSubstring("not found")))
		})

		It("is deleted, and leaves nothing", func(ctx SpecContext) {
			abandoned = s.newBastion(ctx, office).expectReady(ctx)
			s.hibernate(true)
			Expect(s.Reconcile(ctx)).To(Succeed())
			abandoned.expectDeleted(ctx)

			Expect(s.Delete(ctx)).To(Succeed())

			s.expectNothingLeft()
			s.expectNothingInSeed(ctx)
		})
	})
})
