package environments_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

func adminBinding(name string, subjects ...rbacv1.Subject) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{ObjectMeta: named(prod, name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "admin"}, Subjects: subjects}
}

func group(name string) rbacv1.Subject { return rbacv1.Subject{Kind: "Group", Name: name} }

func user(name string) rbacv1.Subject { return rbacv1.Subject{Kind: "User", Name: name} }

func account(namespace string) rbacv1.Subject {
	return rbacv1.Subject{Kind: "ServiceAccount", Namespace: namespace, Name: "app"}
}

func beRefused(reason string) OmegaMatcher {
	return And(beForbidden(), MatchError(ContainSubstring(reason)))
}

func readSecrets(ctx context.Context, reader client.Client) error {
	return reader.List(ctx, &corev1.SecretList{}, client.InNamespace(prod))
}

// deployerToken asks for a token of prod's pipeline account.
func deployerToken(ctx context.Context, asker client.Client, duration time.Duration) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(duration.Seconds()))}}
	err := asker.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: named(prod, "deployer")}, request)
	return request.Status.Token, err
}

var _ = Describe("An environment's admin", func() {
	const setInShoot = "the access to this environment is set in the Shoot"
	var operator client.Client

	awaitGuard := func(ctx context.Context) {
		GinkgoHelper()
		Eventually(ctx, operator.Create).WithArguments(adminBinding("probe", group("shop-operators")), client.DryRunAll).Should(beRefused(setInShoot))
	}
	BeforeEach(func(ctx SpecContext) {
		operator = as("operator", "shop-operators")
		apply(ctx)
		awaitGuard(ctx)
	})

	It("binds nobody but the namespace's own service accounts", func(ctx SpecContext) {
		own := adminBinding("chart", account(prod), account(""), group("system:serviceaccounts:"+prod), user("system:serviceaccount:"+prod+":app"))
		Expect(operator.Create(ctx, own)).To(Succeed())
		Expect(operator.Create(ctx, adminBinding("empty"))).To(Succeed())

		for _, outsider := range []rbacv1.Subject{
			user("operator"), group("shop-operators"), group("system:authenticated"), group("system:serviceaccounts"), account(preview),
			group("system:serviceaccounts:" + preview), user("system:serviceaccount:" + preview + ":app"), user("system:serviceaccount:" + prod + "-b:app"),
			{Kind: "User", Name: "operator", Namespace: prod},
		} {
			Expect(operator.Create(ctx, adminBinding("own", account(prod), outsider))).To(beRefused(setInShoot), outsider.Name)
			edited := own.DeepCopy()
			edited.Subjects = append(edited.Subjects, outsider)
			Expect(operator.Update(ctx, edited)).To(beRefused(setInShoot), outsider.Name)
		}
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		Expect(operator.Delete(ctx, own)).To(Succeed())
	})

	It("changes neither the environment's bindings nor the guard", func(ctx SpecContext) {
		for _, metadata := range []string{`{"labels": null}`, `{"finalizers": ["example.com/keep"]}`, `{"managedFields": [{}], "annotations": {"a": "b"}}`} {
			Expect(operator.Patch(ctx, adminBinding("environment-admins"), kube.MergePatch(`{"metadata": `+metadata+`}`))).To(beRefused(setInShoot))
		}
		Expect(operator.Delete(ctx, adminBinding("environment-readers"))).To(beRefused(setInShoot))
		Expect(operator.DeleteAllOf(ctx, &rbacv1.RoleBinding{}, client.InNamespace(prod))).To(beRefused(setInShoot))
		squatter := adminBinding("environment-readers")
		squatter.Namespace = preview
		Eventually(ctx, as("developer", "shop-developers").Create).WithArguments(squatter, client.DryRunAll).Should(beRefused(setInShoot))

		Expect(operator.Patch(ctx, readNamespace(ctx, prod), kube.MergePatch(`{"metadata": {"labels": null}}`))).To(beForbidden())
		Expect(operator.Delete(ctx, &admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", "metal-environments-bindings")})).To(beForbidden())
	})

	It("does not keep access through a binding from before the guard while the environment is ready", func(ctx SpecContext) {
		both := config.Environments
		config.Environments = both[1:]
		apply(ctx)
		s.Add(ctx, adminBinding("handover", group("shop-operators")))
		own := adminBinding("own", group("shop-operators"), user("operator"))
		Eventually(ctx, operator.Create).WithArguments(own).Should(Succeed())
		Expect(s.Delete(ctx, adminBinding("handover"))).To(Succeed())
		config.Environments = both
		config.Environments[0].AdminGroups = nil

		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, "RoleBinding "+prod+"/own grants access")))

		awaitGuard(ctx)
		own.Subjects = own.Subjects[:1]
		Expect(operator.Update(ctx, own)).To(Succeed())
		Expect(operator.Delete(ctx, own)).To(Succeed())
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		Eventually(ctx, readSecrets).WithArguments(operator).Should(beForbidden())
	})

	It("cannot widen a binding of the cluster's admins, which stays and is reported until the Shoot lists it", func(ctx SpecContext) {
		audit := adminBinding("audit", group("auditors"))
		s.Add(ctx, audit)
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, prod+"/audit grants access")))
		config.Environments[0].AllowedRoleBindings = []string{"audit"}
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))

		Expect(kube.Read[rbacv1.RoleBinding](ctx, s, prod, "audit").ResourceVersion).To(Equal(audit.ResourceVersion))
		audit.Subjects = append(audit.Subjects, user("operator"))
		Expect(operator.Update(ctx, audit)).To(beRefused(setInShoot))
	})

	It("makes no token that lasts longer than a day, unlike the cluster's admins and a kubelet", func(ctx SpecContext) {
		const year = 365 * 24 * time.Hour
		Eventually(ctx, func(ctx context.Context) error {
			_, err := deployerToken(ctx, operator, 25*time.Hour)
			return err
		}).Should(beRefused("at most 24 hours"))
		Expect(deployerToken(ctx, operator, 24*time.Hour)).NotTo(BeEmpty())
		Expect(deployerToken(ctx, s, year)).NotTo(BeEmpty())
		Expect(deployerToken(ctx, as("kubelet", "system:nodes", "shop-operators"), year)).NotTo(BeEmpty())

		lasting := &corev1.Secret{ObjectMeta: named(prod, "token"), Type: corev1.SecretTypeServiceAccountToken}
		lasting.Annotations = map[string]string{corev1.ServiceAccountNameKey: "deployer"}
		Eventually(ctx, operator.Create).WithArguments(lasting, client.DryRunAll).Should(beRefused("never expires"))
		Expect(s.Create(ctx, lasting)).To(Succeed())
		Expect(operator.Create(ctx, &corev1.Secret{ObjectMeta: named(prod, "plain")})).To(Succeed())
	})

	It("cannot renew a token with a service account of the environment, unlike one from elsewhere", func(ctx SpecContext) {
		s.Add(ctx, adminBinding("chart", account(prod), account("ci")))
		for _, name := range []string{"app", "deployer"} {
			asker := as("system:serviceaccount:" + prod + ":" + name)
			Eventually(ctx, func(ctx context.Context) error {
				_, err := deployerToken(ctx, asker, time.Hour)
				return err
			}).Should(beRefused("cannot ask for tokens"))
		}
		Expect(deployerToken(ctx, as("system:serviceaccount:ci:app"), time.Hour)).NotTo(BeEmpty())
	})

	It("loses a pipeline's token with the revocation, which no other edit ends", func(ctx SpecContext) {
		token, err := deployerToken(ctx, operator, time.Hour)
		Expect(err).NotTo(HaveOccurred())
		restConfig := rest.AnonymousClientConfig(server.Environment.Config)
		restConfig.BearerToken = token
		holder, err := client.New(restConfig, client.Options{Scheme: server.Scheme(), Mapper: server.RESTMapper()})
		Expect(err).NotTo(HaveOccurred())
		Eventually(ctx, readSecrets).WithArguments(holder).Should(Succeed())
		before := kube.Read[corev1.ServiceAccount](ctx, s, prod, "deployer")
		Expect(operator.Patch(ctx, before, kube.MergePatch(`{"imagePullSecrets": [{"name": "registry"}]}`))).To(Succeed())

		config.Environments[0].ReaderGroups, config.Environments[0].AdminGroups = nil, []string{"shop-operators", "successors"}
		apply(ctx)
		Expect(kube.Read[corev1.ServiceAccount](ctx, s, prod, "deployer").UID).To(Equal(before.UID))

		config.Environments[0].AdminGroups = []string{"successors"}
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
		Expect(kube.Read[corev1.ServiceAccount](ctx, s, prod, "deployer").ImagePullSecrets).To(Equal(before.ImagePullSecrets))
		Eventually(ctx, readSecrets).WithArguments(holder).Should(MatchError("Unauthorized"))
	})
})
