package environments_test

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

var _ = Describe("A revocation that has not reached the Extension", func() {
	poll := func(ctx context.Context) {
		GinkgoHelper()
		Expect(revoker.Reconcile(ctx, ctrlreconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})).To(HaveField("RequeueAfter", BeNumerically(">", 0)))
	}
	repair := func(ctx context.Context) error {
		GinkgoHelper()
		Expect(s.Has(ctx, object)).To(BeTrue())
		return actuator.Reconcile(ctx, GinkgoLogr, object)
	}
	subjects := func(ctx context.Context, role string) []rbacv1.Subject {
		GinkgoHelper()
		return kube.Read[rbacv1.RoleBinding](ctx, s, prod, "environment-"+role).Subjects
	}
	BeforeEach(func(ctx SpecContext) {
		apply(ctx)
		s.Events()
	})

	DescribeTable("is taken from the Cluster resource, and nothing is granted with it,", func(ctx SpecContext, edits ...string) {
		operator := as("operator", "shop-operators")
		Eventually(ctx, readSecrets).WithArguments(operator).Should(Succeed())
		config.Environments[0].AdminGroups = []string{"successors"}
		syncCluster(ctx)
		s.Edit(ctx, edits...)

		poll(ctx)

		Eventually(ctx, readSecrets).WithArguments(operator).Should(beForbidden())
		Expect(s.Events()).To(ConsistOf(ContainSubstring(`EnvironmentRevoked Removed ["shop-operators"] from the RoleBinding ` + prod)))
		Expect(repair(ctx)).To(Succeed())
		Expect(subjects(ctx, "admins")).To(BeEmpty())
		Expect(subjects(ctx, "readers")).To(HaveLen(1))
	},
		Entry("while the Worker is stuck"),
		Entry("in a failed shoot", seedshoot.Failed),
		Entry("while a hibernation is stuck", seedshoot.WantsHibernation),
	)

	DescribeTable("leaves the shoot alone", func(ctx SpecContext, edits ...string) {
		before := managedObjects(ctx)
		s.Edit(ctx, edits...)
		poll(ctx)
		Expect(managedObjects(ctx)).To(Equal(before))
	},
		Entry("in hibernation", unlisted, seedshoot.WantsHibernation, seedshoot.WasHibernated),
		Entry("in a migration", unlisted, seedshoot.Migrating),
		Entry("in a deletion", unlisted, seedshoot.Deleting),
		Entry("if the configuration is invalid", "/spec/extensions/1/providerConfig/environments = [{app: a}]"),
	)

	It("ends all access to removed environments, also through a binding that a finalizer holds, and deletes nothing", func(ctx SpecContext) {
		s.Merge(ctx, adminBinding("environment-admins"), `{"metadata": {"finalizers": ["example.com/keep"]}}`)
		Expect(s.Delete(ctx, adminBinding("environment-admins"))).To(Succeed())
		DeferCleanup(s.Merge, adminBinding("environment-admins"), `{"metadata": {"finalizers": null}}`)
		before := managedObjects(ctx)
		s.Edit(ctx, unlisted)

		poll(ctx)

		for _, role := range []string{"admins", "readers", "pipelines"} {
			Expect(subjects(ctx, role)).To(BeEmpty())
		}
		Expect(managedObjects(ctx)).To(HaveLen(len(before)))
		Expect(readNamespace(ctx, preview).DeletionTimestamp).To(BeNil())
	})

	Describe("nor the Cluster resource", func() {
		var (
			garden       client.Client
			inGarden     *gardencorev1beta1.Shoot
			gardenIsDown bool
		)
		restart := func() { actuator, revoker = environments.NewControllers(s, garden, s.Recorder) }
		setAdmins := func(ctx context.Context, groups ...string) {
			GinkgoHelper()
			config.Environments[0].AdminGroups = groups
			inGarden.Spec.Extensions[1].ProviderConfig = fixture.Raw(config)
			Expect(garden.Update(ctx, inGarden)).To(Succeed())
		}
		BeforeEach(func(ctx SpecContext) {
			inGarden, gardenIsDown = s.Cluster(ctx).Shoot, false
			garden = fake.NewClientBuilder().WithScheme(kubernetes.GardenScheme).WithObjects(inGarden).WithInterceptorFuncs(interceptor.Funcs{
				Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
					if gardenIsDown {
						return errors.New("the garden is down")
					}
					return c.Get(ctx, key, into, options...)
				},
			}).Build()
			restart()
			poll(ctx)
			Expect(subjects(ctx, "admins")).To(HaveLen(1))
			setAdmins(ctx)
			poll(ctx)
			Expect(subjects(ctx, "admins")).To(BeEmpty())
		})

		It("is taken from the garden, and holds through repairs, a restart and an outage of the garden", func(ctx SpecContext) {
			Expect(repair(ctx)).To(Succeed())
			gardenIsDown = true
			restart()
			Expect(repair(ctx)).To(MatchError(ContainSubstring("the garden is down")))
			Expect(subjects(ctx, "admins")).To(BeEmpty())

			By("going on without the garden once gardenlet has brought a later Shoot")
			config.Environments[0].AdminGroups = []string{"successors"}
			s.Edit(ctx, "/metadata/generation = 2")
			Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
			Expect(subjects(ctx, "admins")).To(ConsistOf(HaveField("Name", "successors")))
		})

		It("can be taken back, and made again", func(ctx SpecContext) {
			setAdmins(ctx, "shop-operators")
			Expect(repair(ctx)).To(Succeed())
			gardenIsDown = true
			Expect(repair(ctx)).To(Succeed())
			Expect(subjects(ctx, "admins")).To(HaveLen(1))

			gardenIsDown = false
			setAdmins(ctx)
			poll(ctx)
			Expect(subjects(ctx, "admins")).To(BeEmpty())
		})
	})
})
