package environments_test

import (
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

const (
	enforce  = "pod-security.kubernetes.io/enforce"
	unlisted = "/spec/extensions"
)

var _ = Describe("The environments' actuator", func() {
	BeforeEach(func(ctx SpecContext) {
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), ready(prod)))
		Expect(s.Events()).To(ContainElements(HaveSuffix("Created the namespace "+prod), HaveSuffix("Created the namespace "+preview)))
	})

	It("changes nothing in a second reconcile or a restore, and repairs drift", func(ctx SpecContext) {
		before := managedObjects(ctx)
		apply(ctx)
		Expect(actuator.Migrate(ctx, GinkgoLogr, object)).To(Succeed())
		Expect(actuator.Restore(ctx, GinkgoLogr, object)).To(Succeed())
		Expect(managedObjects(ctx)).To(Equal(before))
		Expect(s.Events()).To(BeEmpty())

		s.Merge(ctx, &rbacv1.RoleBinding{ObjectMeta: named(prod, "environment-admins")},
			`{"metadata": {"labels": null}, "subjects": [{"kind": "Group", "name": "shop-operators"}, {"kind": "Group", "name": "guests"}]}`)
		s.Merge(ctx, readNamespace(ctx, prod), `{"metadata": {"labels": {"`+enforce+`": "privileged", "own": "label"}}}`)
		Expect(s.Delete(ctx, &networkingv1.NetworkPolicy{ObjectMeta: named(prod, "environment-egress")})).To(Succeed())

		apply(ctx)

		Expect(managedObjects(ctx)).To(HaveLen(len(before)))
		Expect(kube.Read[rbacv1.RoleBinding](ctx, s, prod, "environment-admins").Subjects).To(ConsistOf(HaveField("Name", "shop-operators")))
		Expect(readNamespace(ctx, prod).Labels).To(And(HaveKeyWithValue(enforce, "baseline"), HaveKey("own")))
	})

	It("finds its objects beyond the first page of a list", func(ctx SpecContext) {
		var creations errgroup.Group
		creations.SetLimit(16)
		for i := range environments.PageSize {
			creations.Go(func() error {
				return s.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("default", fmt.Sprint("filler-", i))})
			})
		}
		Expect(creations.Wait()).To(Succeed())
		DeferCleanup(s.DeleteAllOf, &corev1.ServiceAccount{}, client.InNamespace("default"))

		Expect(apply(ctx)).To(HaveExactElements(ready(preview), ready(prod)))
	})

	It("waits for a namespace that is still being deleted, without failing the shoot", func(ctx SpecContext) {
		both := config.Environments
		config.Environments = both[:1]
		Expect(apply(ctx)).To(HaveExactElements(ready(prod)))
		config.Environments = both
		Expect(apply(ctx)).To(HaveExactElements(failing(preview, "is still being deleted"), ready(prod)))
	})

	It("takes over nothing, not even with its labels on it, and goes on after a conflict", func(ctx SpecContext) {
		older := &corev1.Namespace{ObjectMeta: named("", app+"-older")}
		service := &corev1.Service{ObjectMeta: named(prod, "own"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "own.example.com"}}
		older.Labels, service.Labels = readNamespace(ctx, prod).Labels, readNamespace(ctx, prod).Labels
		s.Add(ctx, older, service)
		DeferCleanup(s.Delete, service)
		claim := *config.Environments[0].DeepCopy()
		claim.Name, claim.DeletionPolicy = "older", "Delete"
		config.Environments[0].Aliases[0].Name = "own"
		config.Environments = slices.Insert(config.Environments, 0, claim)

		Expect(apply(ctx)).To(HaveExactElements(
			failing(older.Name, "exists, and this extension did not create it"), ready(preview), failing(prod, "Service "+prod+"/own exists")))

		Expect(managedObjects(ctx)).To(And(Not(ContainElement(ContainSubstring(older.Name))), ContainElement(HavePrefix(prod+"/environment-admins"))))
		Expect(s.Events()).To(ConsistOf(HavePrefix("Warning EnvironmentFailed "+older.Name), HavePrefix("Warning EnvironmentFailed "+prod)))
		apply(ctx)
		Expect(s.Events()).To(BeEmpty())

		config.Environments = config.Environments[1:]
		config.Environments[0].Aliases = nil
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), ready(prod)))
		Expect(readNamespace(ctx, older.Name).ResourceVersion).To(Equal(older.ResourceVersion))
		Expect(kube.Read[corev1.Service](ctx, s, prod, "own").ResourceVersion).To(Equal(service.ResourceVersion))
	})

	It("reports a rule that a forbidden shoot's firewall ignores, and sets up all environments", func(ctx SpecContext) {
		s.Edit(ctx, seedshoot.Forbidden)
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), ready(prod)))
		config.Environments[0].Egress[0].CIDRs = []string{"203.0.113.0/24"}
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, "the firewall ignores all its rules")))
	})

	It("refuses an invalid configuration and another provider's shoot, and removes nothing", func(ctx SpecContext) {
		before := managedObjects(ctx)
		config.Environments[0].Name = "Not a name"
		Expect(reconcile(ctx)).To(fixture.BeAConfigurationProblem("environments[0].name"))
		config.Environments = nil
		s.Edit(ctx, "/spec/provider/type = other")
		Expect(reconcile(ctx)).To(fixture.BeAConfigurationProblem("serves only shoots of the provider type metal"))
		Expect(managedObjects(ctx)).To(Equal(before))
	})

	It("orphans the namespace of a removed environment, which can be listed again", func(ctx SpecContext) {
		both := config.Environments
		config.Environments = both[1:]

		Expect(apply(ctx)).To(HaveExactElements(ready(preview)))

		Expect(slices.DeleteFunc(managedObjects(ctx), isGuard)).To(HaveEach(HavePrefix(preview)))
		Expect(readNamespace(ctx, prod)).To(And(HaveField("DeletionTimestamp", BeNil()),
			HaveField("Labels", And(HaveKeyWithValue(enforce, "baseline"), Not(HaveKey(HavePrefix(metalv1alpha1.GroupName)))))))
		config.Environments = both
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), ready(prod)))
	})

	It("removes all with the extension, and deletes only the namespace whose policy says so", func(ctx SpecContext) {
		Expect(object.Status.State.Raw).To(ContainSubstring(`"deletable":["` + preview + `"]`))
		s.Edit(ctx, unlisted)

		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(Succeed())

		Expect(managedObjects(ctx)).To(BeEmpty())
		Expect(readNamespace(ctx, preview).DeletionTimestamp).NotTo(BeNil())
		Expect(readNamespace(ctx, prod).DeletionTimestamp).To(BeNil())
		Expect(s.Events()).To(ConsistOf(MatchRegexp("EnvironmentDeleted .*"+preview), MatchRegexp("EnvironmentRemoved .*"+prod)))
	})

	DescribeTable("leaves the environments when the Extension is deleted", func(ctx SpecContext, edits ...string) {
		before := managedObjects(ctx)
		s.Edit(ctx, edits...)
		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(Succeed())
		Expect(managedObjects(ctx)).To(Equal(before))
	},
		Entry("by hand, while the Shoot lists it"),
		Entry("with the Shoot", unlisted, seedshoot.Deleting),
		Entry("in a migration", unlisted, seedshoot.Migrating),
	)

	It("does not touch a hibernated shoot, but remembers a change to Retain for the wake-up", func(ctx SpecContext) {
		before := managedObjects(ctx)
		s.Edit(ctx, seedshoot.WantsHibernation)
		config.Environments[1].DeletionPolicy = "Retain"
		Expect(reconcile(ctx)).To(Succeed())
		config.Environments = config.Environments[:1]
		Expect(reconcile(ctx)).To(Succeed())
		s.Edit(ctx, unlisted)
		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(BeAssignableToTypeOf(&reconcilerutils.RequeueAfterError{}))
		Expect(managedObjects(ctx)).To(Equal(before))

		s.Edit(ctx, "/spec/hibernation")
		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(Succeed())

		Expect(managedObjects(ctx)).To(BeEmpty())
		Expect(readNamespace(ctx, preview).DeletionTimestamp).To(BeNil())
	})
})

var _ = Describe("The periodic repair", func() {
	It("resumes after a restart and after a restore, but not for a migrated Extension", func() {
		extension := func(operation string, last gardencorev1beta1.LastOperationType) *extensionsv1alpha1.Extension {
			e := &extensionsv1alpha1.Extension{}
			e.Annotations, e.Status.LastOperation = map[string]string{"gardener.cloud/operation": operation}, &gardencorev1beta1.LastOperation{Type: last}
			return e
		}
		resumes := environments.ResumeRepairs()
		Expect(resumes.Create(event.CreateEvent{Object: extension("", "Reconcile")})).To(BeTrue())
		Expect(resumes.Create(event.CreateEvent{Object: extension("", "Migrate")})).To(BeFalse())
		Expect(resumes.Create(event.CreateEvent{Object: extension("wait-for-state", "Reconcile")})).To(BeFalse())
		Expect(resumes.Update(event.UpdateEvent{ObjectOld: extension("restore", "Restore"), ObjectNew: extension("", "Restore")})).To(BeTrue())
		Expect(resumes.Update(event.UpdateEvent{ObjectOld: extension("", "Reconcile"), ObjectNew: extension("", "Reconcile")})).To(BeFalse())
	})
})
