package environments_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = Describe("The removal of an admin group", func() {
	deployer := func() *corev1.ServiceAccount { return &corev1.ServiceAccount{ObjectMeta: named(prod, "deployer")} }
	deployerUID := func(ctx context.Context) types.UID {
		return kube.Read[corev1.ServiceAccount](ctx, s, prod, "deployer").UID
	}
	subjects := func(ctx context.Context, name string) []rbacv1.Subject {
		return kube.Read[rbacv1.RoleBinding](ctx, s, prod, name).Subjects
	}
	poll := func(ctx context.Context) {
		GinkgoHelper()
		syncCluster(ctx)
		Expect(revoker.Reconcile(ctx, ctrlreconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})).Error().NotTo(HaveOccurred())
	}
	// refuse makes the API server refuse an operation on a resource in prod, until the returned function is called.
	refuse := func(ctx context.Context, operation admissionregistrationv1.OperationType, resource string, probe func() error) (allow func()) {
		GinkgoHelper()
		policy := &admissionregistrationv1.ValidatingAdmissionPolicy{ObjectMeta: named("", prod), Spec: admissionregistrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionregistrationv1.MatchResources{ResourceRules: []admissionregistrationv1.NamedRuleWithOperations{{RuleWithOperations: admissionregistrationv1.RuleWithOperations{
				Operations: []admissionregistrationv1.OperationType{operation},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			}}}},
			Validations: []admissionregistrationv1.Validation{{Expression: "request.namespace != '" + prod + "'", Message: "not now"}},
		}}
		binding := &admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", prod), Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: prod, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
		}}
		s.Add(ctx, policy, binding)
		Eventually(ctx, probe).Should(MatchError(ContainSubstring("not now")))
		return func() {
			Expect(s.Delete(ctx, binding)).To(Succeed())
			Expect(s.Delete(ctx, policy)).To(Succeed())
			Eventually(ctx, probe).Should(Succeed())
		}
	}
	var before types.UID
	BeforeEach(func(ctx SpecContext) {
		apply(ctx)
		before = deployerUID(ctx)
	})

	It("takes it out of the bindings that the Shoot does not list, also right after an upgrade", func(ctx SpecContext) {
		s.Merge(ctx, adminBinding("environment-admins"), `{"metadata": {"annotations": null}}`)
		s.Add(ctx, adminBinding("own", group("shop-operators"), account(prod)), adminBinding("listed", group("shop-operators")))
		prodConfig := &config.Environments[0]
		prodConfig.AdminGroups, prodConfig.ReaderGroups, prodConfig.AllowedRoleBindings = nil, []string{"shop-operators"}, []string{"listed"}

		for range 2 {
			Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		}

		Expect(subjects(ctx, "own")).To(ConsistOf(account(prod)))
		Expect(subjects(ctx, "listed")).To(HaveLen(1))
		Expect(subjects(ctx, "environment-readers")).To(HaveLen(1))
		Expect(deployerUID(ctx)).NotTo(Equal(before))
	})

	It("leaves the other bindings of a removed environment alone", func(ctx SpecContext) {
		s.Add(ctx, adminBinding("listed", group("shop-operators")))
		config.Environments = config.Environments[1:]
		apply(ctx)
		Expect(subjects(ctx, "listed")).To(HaveLen(1))
	})

	It("is not the repair of subjects that were added by hand", func(ctx SpecContext) {
		s.Add(ctx, adminBinding("support", group("support")))
		s.Merge(ctx, adminBinding("environment-admins"),
			`{"subjects": [{"kind": "Group", "name": "shop-operators"}, {"kind": "Group", "name": "support"}, {"kind": "User", "name": "ada"}]}`)
		apply(ctx)
		Expect(subjects(ctx, "environment-admins")).To(ConsistOf(HaveField("Name", "shop-operators")))
		Expect(subjects(ctx, "support")).To(HaveLen(1))
		Expect(deployerUID(ctx)).To(Equal(before))
	})

	It("keeps the environment unready while it has an older token Secret", func(ctx SpecContext) {
		tokenSecret := func(name string) *corev1.Secret {
			secret := &corev1.Secret{ObjectMeta: named(prod, name), Type: corev1.SecretTypeServiceAccountToken}
			secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: "app"}
			return secret
		}
		s.Add(ctx, tokenSecret("old"), &corev1.Secret{ObjectMeta: named(prod, "plain")})
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		config.Environments[0].AdminGroups = nil
		for range 2 {
			Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, "Secret "+prod+"/old holds a token")))
		}

		Expect(s.Delete(ctx, tokenSecret("old"))).To(Succeed())
		// A creation time has whole seconds.
		time.Sleep(time.Second)
		s.Add(ctx, tokenSecret("new"))
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
	})

	It("renews an account once the shoot allows it, and only once", func(ctx SpecContext) {
		allow := refuse(ctx, admissionregistrationv1.Delete, "serviceaccounts", func() error { return s.Delete(ctx, deployer(), client.DryRunAll) })
		config.Environments[0].AdminGroups = nil
		Expect(reconcile(ctx)).To(MatchError(ContainSubstring("renewing ServiceAccount")))
		Expect(subjects(ctx, "environment-admins")).To(BeEmpty())

		allow()
		poll(ctx)

		renewed := deployerUID(ctx)
		Expect(renewed).NotTo(Equal(before))
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		Expect(deployerUID(ctx)).To(Equal(renewed))
		Expect(subjects(ctx, "environment-pipelines")).To(ContainElement(HaveField("Name", "deployer")))
		Expect(s.Has(ctx, adminBinding("environment-admins"))).To(BeFalse())
	})

	It("is not forgotten if the binding cannot be changed at first", func(ctx SpecContext) {
		allow := refuse(ctx, admissionregistrationv1.Update, "rolebindings", func() error {
			return s.Patch(ctx, adminBinding("environment-admins"), kube.MergePatch(`{"metadata": {"labels": {"a": "b"}}}`), client.DryRunAll)
		})
		config.Environments[0].AdminGroups = nil
		Expect(reconcile(ctx)).To(MatchError(ContainSubstring("not now")))
		allow()
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		Expect(deployerUID(ctx)).NotTo(Equal(before))
	})

	It("unbinds an account that is no longer ours, and renews it when it is ours again", func(ctx SpecContext) {
		s.Merge(ctx, deployer(), `{"metadata": {"managedFields": [{}]}}`)
		config.Environments[0].AdminGroups = nil
		poll(ctx)
		Expect(subjects(ctx, "environment-pipelines")).NotTo(ContainElement(HaveField("Name", "deployer")))
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, "did not create it")))
		Expect(subjects(ctx, "environment-pipelines")).NotTo(ContainElement(HaveField("Name", "deployer")))
		Expect(deployerUID(ctx)).To(Equal(before))

		Expect(s.Patch(ctx, deployer(), client.RawPatch(types.ApplyPatchType, []byte(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer, labels: {a: b}}}`)),
			client.FieldOwner("metal-environments"))).To(Succeed())
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		Expect(deployerUID(ctx)).NotTo(Equal(before))
	})

	It("unbinds an account that a finalizer holds, and fails no reconcile for it", func(ctx SpecContext) {
		s.Merge(ctx, deployer(), `{"metadata": {"finalizers": ["example.com/keep"]}}`)
		DeferCleanup(s.Merge, deployer(), `{"metadata": {"finalizers": null}}`)
		config.Environments[0].AdminGroups = nil
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, "deployer is still being deleted")))
		Expect(subjects(ctx, "environment-pipelines")).NotTo(ContainElement(HaveField("Name", "deployer")))
	})
})
