package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// One shoot serves all that is optional, since each creation takes a minute.
var _ = Describe("A shoot with extras", Ordered, longest, func() {
	var s *testShoot
	shoot := func() *testShoot { return s }

	BeforeAll(func(ctx SpecContext) {
		s = newShoot(ctx, landscape, small(example()))
		Expect(s.Reconcile(ctx)).To(Succeed())
	})

	Describe("has Bastions that", func() { bastionSpecs(shoot) })
	Describe("has Bastions that, in the firewall,", func() { bastionFirewallSpecs(shoot) })
	Describe("has an audit forwarder that", func() { auditSpecs(shoot) })
	Describe("has environments that", func() { environmentSpecs(shoot) })

	Describe("in hibernation", func() {
		var woken, abandoned *testBastion

		BeforeAll(func(ctx SpecContext) {
			s.addStrictAudit()
			s.setExtension(environmentsType, exampleEnvironments())
			Expect(s.Reconcile(ctx)).To(Succeed())
			woken = s.newBastion(ctx, office).expectReady(ctx)
			s.hibernate(true)
			Expect(s.Reconcile(ctx)).To(Succeed())
		})

		It("stops its audit forwarder", func(ctx SpecContext) {
			Expect(s.replicas(ctx, forwarderName)).To(BeZero())
			Expect(string(s.extension(ctx, auditType).Status.ProviderStatus.Raw)).To(ContainSubstring(`"readyReplicas":0`))
			Eventually(ctx, s.events).WithArguments("Extension").Should(ContainElement(event("AuditForwarderStopped")))
		})

		It("takes a change of a deletionPolicy and the removal of its environments without waiting", func(ctx SpecContext) {
			config := exampleEnvironments()
			config.Environments[1].DeletionPolicy = "Retain"
			s.applyEnvironments(ctx, config)
			config.Environments = config.Environments[:1]
			s.applyEnvironments(ctx, config)
			Expect(string(s.extension(ctx, environmentsType).Status.State.Raw)).NotTo(ContainSubstring(preview))
			s.setExtension(environmentsType, nil)
			Expect(s.Reconcile(ctx)).To(Succeed())

			By("listing the extension again, and removing it again")
			waiting := s.extension(ctx, environmentsType)
			s.setExtension(environmentsType, config)
			Expect(s.ReconcileOperatingSystemConfigs(ctx)).To(Succeed())
			Eventually(ctx, landscape.Seed.Get).WithArguments(s.key(environmentsType), waiting).Should(beGone())
			Expect(s.Reconcile(ctx)).To(Succeed())
			s.setExtension(environmentsType, nil)
			Expect(s.Reconcile(ctx)).To(Succeed())
		})

		It("lets its Bastions go without waiting, and gets no new one", func(ctx SpecContext) {
			woken.expectDeleted(ctx)
			Expect(s.ips()).To(HaveKey(woken.Status.Ingress.IP))
			s.newBastion(ctx, office).expectRefused(ctx, "hibernated")
		})

		It("loses their Services and IPs at the wake-up", func(ctx SpecContext) {
			s.hibernate(false)
			Expect(s.Reconcile(ctx)).To(Succeed())

			Eventually(s.ips).ShouldNot(HaveKey(woken.Status.Ingress.IP))
			Eventually(ctx, s.Client.Get).WithArguments(woken.inShoot(), &corev1.Service{}).Should(beGone())
		})

		It("is audited again, and has lost its environments but no namespace", func(ctx SpecContext) {
			s.expectAudited(ctx)
			Expect(s.environmentObjects(ctx)).To(BeEmpty())
			s.expectNamespaceKept(ctx, preview)
		})

		It("is deleted with its strict forwarder at zero, and leaves nothing", func(ctx SpecContext) {
			s.setExtension(environmentsType, exampleEnvironments())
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
