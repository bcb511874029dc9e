package e2e_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// One shoot serves all that is optional, since each creation takes a minute. The cases are beside the controllers.
var _ = Describe("A shoot with extras", Ordered, longest, func() {
	var (
		s       *testShoot
		splunk  *fixture.Splunk
		archive *fixture.Receiver
	)
	shoot := func() *testShoot { return s }

	BeforeAll(func(ctx SpecContext) {
		splunk, archive = fixture.NewSplunk(fixture.SplunkSettings{Token: auditToken, Index: "shoots", Acknowledgment: true}), fixture.NewReceiver()
		s = newShoot(ctx, landscape, small(example()))
		s.setExtension(environmentsType, exampleEnvironments())
		Expect(s.Reconcile(ctx)).To(Succeed())
	})

	It("has its environments from its creation", func(ctx SpecContext) {
		Expect(s.environmentObjects(ctx)).To(ContainElements(HavePrefix(prod+"/environment-egress@"), HavePrefix("firewall/environment-"+prod+"@"), HavePrefix(preview+"/")))
		s.expectCondition(ctx, environmentsType, gardencorev1beta1.ConditionTrue, "")
	})

	It("revokes a group before gardenlet gets to the Extension, and grants it again with that", func(ctx SpecContext) {
		admins := func(ctx context.Context) []rbacv1.Subject {
			return read[rbacv1.RoleBinding](ctx, s.Client, client.ObjectKey{Namespace: prod, Name: "environment-admins"}).Subjects
		}
		config := exampleEnvironments()
		config.Environments[0].AdminGroups = nil
		s.setExtension(environmentsType, config)
		Expect(s.ReconcileOperatingSystemConfigs(ctx)).To(Succeed())
		Eventually(ctx, admins).Should(BeEmpty())

		s.setExtension(environmentsType, exampleEnvironments())
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(admins(ctx)).To(HaveLen(1))
	})

	Describe("has Bastions that", func() { bastionSpecs(shoot) })
	Describe("has an audit forwarder that", func() {
		auditSpecs(shoot, func() (*fixture.Splunk, *fixture.Receiver) { return splunk, archive })
	})

	It("is scraped by a real Prometheus, which has data for every panel", func(ctx SpecContext) {
		s.expectMonitoring(ctx)
	})

	Describe("in hibernation", func() {
		var bastion *testBastion

		BeforeAll(func(ctx SpecContext) {
			bastion = s.newBastion(ctx, office).expectReady(ctx)
			s.hibernate(true)
			Expect(s.Reconcile(ctx)).To(Succeed())
		})

		It("stops its audit forwarder, and lets its Bastions go without waiting", func(ctx SpecContext) {
			Expect(s.replicas(ctx, forwarderName)).To(BeZero())
			bastion.expectDeleted(ctx)
			Expect(s.ips()).To(HaveKey(bastion.Status.Ingress.IP))
		})

		It("does not wait for the removal of its environments, which ends when the Shoot lists them again", func(ctx SpecContext) {
			s.setExtension(environmentsType, nil)
			Expect(s.Reconcile(ctx)).To(Succeed())
			waiting := s.extension(ctx, environmentsType)

			s.setExtension(environmentsType, exampleEnvironments())
			Expect(s.ReconcileOperatingSystemConfigs(ctx)).To(Succeed())

			Eventually(ctx, landscape.Seed.Get).WithArguments(s.key(environmentsType), waiting).Should(beGone())
		})

		It("loses the Bastion's Service and IP at the wake-up, and is audited again", func(ctx SpecContext) {
			s.hibernate(false)
			Expect(s.Reconcile(ctx)).To(Succeed())

			Eventually(s.ips).ShouldNot(HaveKey(bastion.Status.Ingress.IP))
			Eventually(ctx, s.Client.Get).WithArguments(bastion.inShoot(), &corev1.Service{}).Should(beGone())
			s.expectAudited(ctx)
		})
	})

	It("loses its audit forwarder and its environments with the extensions", func(ctx SpecContext) {
		s.setExtension(auditType, nil)
		s.setExtension(environmentsType, nil)

		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(inSeed[appsv1.Deployment](ctx, s, "kube-apiserver").Spec.Template.Spec.Containers).To(ConsistOf(HaveField("Args", BeEmpty())))
		Expect(landscape.Seed.Get(ctx, s.key(forwarderName), &appsv1.Deployment{})).To(beGone())
		Expect(s.auditSecrets(ctx)).To(BeEmpty())
		Expect(s.environmentObjects(ctx)).To(BeEmpty())
		Expect(read[corev1.Namespace](ctx, s.Client, client.ObjectKey{Name: prod}).DeletionTimestamp).To(BeNil())
		Eventually(ctx, s.Client.Get).WithArguments(client.ObjectKey{Name: preview}, &corev1.Namespace{}).Should(beGone())
	})

	It("leaves nothing of a Bastion when it is deleted in hibernation", func(ctx SpecContext) {
		bastion := s.newBastion(ctx, office).expectReady(ctx)
		s.hibernate(true)
		Expect(s.Reconcile(ctx)).To(Succeed())
		bastion.expectDeleted(ctx)

		Expect(s.Delete(ctx)).To(Succeed())

		s.expectNothingLeft()
		s.expectNothingInSeed(ctx)
	})
})
