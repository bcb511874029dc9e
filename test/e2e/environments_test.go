package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const prod, preview = "shop-prod", "shop-preview"

// exampleEnvironments are shop-prod, which has all and is retained, and shop-preview, which is deleted.
func exampleEnvironments() *metalv1alpha1.EnvironmentsConfig {
	GinkgoHelper()
	config := &metalv1alpha1.EnvironmentsConfig{}
	Expect(json.Unmarshal(example("extensions").Shoot.Spec.Extensions[1].ProviderConfig.Raw, config)).To(Succeed())
	return config
}

func (s *testShoot) as(user string, groups ...string) client.Client {
	GinkgoHelper()
	config := rest.CopyConfig(s.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	impersonated, err := client.New(config, client.Options{Scheme: s.Client.Scheme(), Mapper: s.Client.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	return impersonated
}

// applyEnvironments is Reconcile for this Extension alone, which takes a tenth of the time.
func (s *testShoot) applyEnvironments(ctx context.Context, config *metalv1alpha1.EnvironmentsConfig) []metalv1alpha1.EnvironmentStatus {
	GinkgoHelper()
	s.setExtension(environmentsType, config)
	object := s.extension(ctx, environmentsType)
	before := object.DeepCopy()
	object.Spec.ProviderConfig = fixture.Raw(config)
	Expect(s.sandbox.Seed.Patch(ctx, object, client.MergeFrom(before))).To(Succeed())
	var status metalv1alpha1.EnvironmentsStatus
	Expect(json.Unmarshal(s.requestReconcile(ctx, environmentsType).Status.ProviderStatus.Raw, &status)).To(Succeed())
	return status.Environments
}

func (s *testShoot) namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	return namespace, s.Client.Get(ctx, client.ObjectKey{Name: name}, namespace)
}

func (s *testShoot) expectNamespaceKept(ctx context.Context, name string) {
	GinkgoHelper()
	Expect(s.namespace(ctx, name)).To(HaveField("DeletionTimestamp", BeNil()))
}

func (s *testShoot) expectNamespaceDeleted(ctx context.Context, name string) {
	GinkgoHelper()
	if namespace, err := s.namespace(ctx, name); !apierrors.IsNotFound(err) {
		Expect(namespace.DeletionTimestamp).NotTo(BeNil())
	}
}

// environmentObjects lists what the extension has made, namespaces apart.
func (s *testShoot) environmentObjects(ctx context.Context) (names []string) {
	GinkgoHelper()
	for _, object := range []client.Object{
		&rbacv1.RoleBinding{}, &corev1.ServiceAccount{}, &corev1.Service{}, &corev1.LimitRange{}, &networkingv1.NetworkPolicy{}, &firewallv1.ClusterwideNetworkPolicy{},
		&admissionregistrationv1.ValidatingAdmissionPolicy{}, &admissionregistrationv1.ValidatingAdmissionPolicyBinding{},
	} {
		kind, err := s.Client.GroupVersionKindFor(object)
		Expect(err).NotTo(HaveOccurred())
		objects := &metav1.PartialObjectMetadataList{}
		objects.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		for _, item := range list(ctx, s.Client, objects, client.MatchingLabels{"app.kubernetes.io/managed-by": environmentsType}).Items {
			names = append(names, item.Namespace+"/"+item.Name+"@"+item.ResourceVersion)
		}
	}
	return names
}

func newPod(namespace string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/app"}}},
	}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func beForbidden() OmegaMatcher { return MatchError(apierrors.IsForbidden, "IsForbidden") }

func ready(namespace string) metalv1alpha1.EnvironmentStatus {
	return metalv1alpha1.EnvironmentStatus{Namespace: namespace, Ready: true}
}

func failing(namespace, message string) OmegaMatcher {
	return And(HaveField("Namespace", namespace), HaveField("Ready", false), HaveField("Message", ContainSubstring(message)))
}

// environmentSpecs need an awake shoot without the extension, and leave it so.
func environmentSpecs(shoot func() *testShoot) {
	var (
		s                   *testShoot
		operator, developer client.Client
	)
	deploy := func(ctx context.Context, as client.Client, namespace string) error {
		return as.Create(ctx, newPod(namespace), client.DryRunAll)
	}
	in := func(namespace, name string) client.ObjectKey {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}

	BeforeAll(func(ctx SpecContext) {
		s = shoot()
		s.setExtension(environmentsType, exampleEnvironments())
		Expect(s.Reconcile(ctx)).To(Succeed())
		operator, developer = s.as("operator", "shop-operators"), s.as("developer", "shop-developers")
	})

	It("let an admin and a pipeline deploy in their own and in no other", func(ctx SpecContext) {
		for _, as := range []client.Client{operator, s.as("system:serviceaccount:shop-prod:deployer")} {
			Eventually(ctx, deploy).WithArguments(as, prod).Should(Succeed())
			Expect(deploy(ctx, as, preview)).To(beForbidden())
			Expect(deploy(ctx, as, "default")).To(beForbidden())
		}
		Eventually(ctx, deploy).WithArguments(developer, preview).Should(Succeed())
		Expect(s.Client.Get(ctx, in(prod, "deployer"), &corev1.ServiceAccount{})).To(Succeed())
	})

	It("let a reader neither write nor read Secrets", func(ctx SpecContext) {
		Expect(developer.List(ctx, &corev1.PodList{}, client.InNamespace(prod))).To(Succeed())
		Expect(deploy(ctx, developer, prod)).To(beForbidden())
		Expect(developer.List(ctx, &corev1.SecretList{}, client.InNamespace(prod))).To(beForbidden())
	})

	It("give a pod the default limits, and refuse a privileged one", func(ctx SpecContext) {
		for namespace, memory := range map[string]string{prod: "1Gi", preview: "512Mi"} {
			pod := newPod(namespace)
			Expect(s.Client.Create(ctx, pod, client.DryRunAll)).To(Succeed())
			Expect(pod.Spec.Containers[0].Resources.Limits).To(Equal(corev1.ResourceList{"memory": resource.MustParse(memory)}))
		}
		privileged := newPod(prod)
		privileged.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
		Expect(operator.Create(ctx, privileged)).To(MatchError(ContainSubstring(`violates PodSecurity "baseline`)))
	})

	It("open the firewall and confine only the one with rules, beyond its admins' reach", func(ctx SpecContext) {
		database := []networkingv1.IPBlock{{CIDR: "198.51.100.32/28"}}
		Expect(read[firewallv1.ClusterwideNetworkPolicy](ctx, s.Client, in("firewall", "environment-shop-prod")).Spec.Egress).To(Equal(
			[]firewallv1.EgressRule{{To: database, Ports: []firewallv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: 5432}}}}))
		to := func(port int32, cidrs ...string) OmegaMatcher {
			var peers []networkingv1.NetworkPolicyPeer
			for _, cidr := range cidrs {
				peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}})
			}
			if port == 0 {
				return Equal(networkingv1.NetworkPolicyEgressRule{To: append(peers, networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{}})})
			}
			return And(HaveField("To", peers), HaveField("Ports", HaveEach(HaveField("Port.IntVal", port))))
		}
		policy := read[networkingv1.NetworkPolicy](ctx, s.Client, in(prod, "environment-egress"))
		Expect(policy.Spec).To(And(HaveField("PodSelector", BeZero()), HaveField("PolicyTypes", ConsistOf(networkingv1.PolicyTypeEgress)), HaveField("Egress", ConsistOf(
			to(0, s.networks()[0].Prefixes[0], "10.240.0.0/13", "10.248.0.0/18"), to(53, "169.254.20.10/32"), to(443, "192.0.2.10/32", "240.0.0.0/8"), to(5432, database[0].CIDR)))))
		Expect(list(ctx, s.Client, &networkingv1.NetworkPolicyList{}, client.InNamespace(preview)).Items).To(BeEmpty())
		Expect(read[corev1.Service](ctx, s.Client, in(prod, "database")).Spec).To(And(HaveField("Type", corev1.ServiceTypeExternalName), HaveField("ExternalName", "db.example.com")))

		open := func(namespace string) client.Object {
			return &networkingv1.NetworkPolicy{ObjectMeta: named(namespace, "open"), Spec: networkingv1.NetworkPolicySpec{Egress: []networkingv1.NetworkPolicyEgressRule{{}}}}
		}
		Eventually(ctx, operator.Delete).WithArguments(policy, client.DryRunAll).Should(beForbidden())
		Expect(operator.Create(ctx, open(prod))).To(MatchError(ContainSubstring("are set in the Shoot")))
		Expect(operator.Create(ctx, &networkingv1.NetworkPolicy{ObjectMeta: named(prod, "ingress")}, client.DryRunAll)).To(Succeed())
		Expect(developer.Create(ctx, open(preview), client.DryRunAll)).To(Succeed())
	})

	It("stay as they are in a second reconcile, and have their drift repaired", func(ctx SpecContext) {
		before := s.environmentObjects(ctx)
		Expect(s.applyEnvironments(ctx, exampleEnvironments())).To(HaveExactElements(ready(preview), ready(prod)))
		Expect(s.environmentObjects(ctx)).To(Equal(before))

		Expect(operator.Patch(ctx, &rbacv1.RoleBinding{ObjectMeta: named(prod, "environment-admins")}, mergePatch(
			`{"metadata": {"labels": null}, "subjects": [{"kind": "Group", "name": "shop-operators"}, {"kind": "Group", "name": "guests"}]}`))).To(Succeed())
		Expect(s.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: named("", prod)}, mergePatch(`{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged", "own": "label"}}}`))).To(Succeed())
		Expect(s.Client.Delete(ctx, &networkingv1.NetworkPolicy{ObjectMeta: named(prod, "environment-egress")})).To(Succeed())

		s.requestReconcile(ctx, environmentsType)

		Expect(s.environmentObjects(ctx)).To(HaveLen(len(before)))
		Expect(read[rbacv1.RoleBinding](ctx, s.Client, in(prod, "environment-admins")).Subjects).To(ConsistOf(HaveField("Name", "shop-operators")))
		Expect(s.namespace(ctx, prod)).To(HaveField("Labels", And(HaveKeyWithValue("pod-security.kubernetes.io/enforce", "baseline"), HaveKey("own"),
			HaveKeyWithValue(metalv1alpha1.GroupName+"/app", "shop"), HaveKeyWithValue(metalv1alpha1.GroupName+"/environment", "prod"))))
	})

	It("revoke a removed group, and lose what is no longer listed", func(ctx SpecContext) {
		config := exampleEnvironments()
		config.DefaultLimits = nil
		config.Environments[0] = metalv1alpha1.Environment{App: "shop", Name: "prod", AdminGroups: []string{`oidc:"$(team)" ä: #1`}}

		Expect(s.applyEnvironments(ctx, config)).To(HaveEach(HaveField("Ready", true)))

		Expect(s.environmentObjects(ctx)).To(ConsistOf(HavePrefix("shop-prod/environment-admins@"), HavePrefix("shop-preview/environment-admins@")))
		Eventually(ctx, deploy).WithArguments(operator, prod).Should(beForbidden())
		Expect(deploy(ctx, s.as("someone", config.Environments[0].AdminGroups...), prod)).To(Succeed())
	})

	It("tell of an older policy that lifts a new confinement, which their admins can delete", func(ctx SpecContext) {
		older := &networkingv1.NetworkPolicy{ObjectMeta: named(prod, "older"), Spec: networkingv1.NetworkPolicySpec{Egress: []networkingv1.NetworkPolicyEgressRule{{}}}}
		Expect(s.Client.Create(ctx, older)).To(Succeed())
		for i := range 500 { // They fill a list's first page.
			harmless := metav1.ObjectMeta{Namespace: prod, Name: fmt.Sprint("harmless-", i), Labels: map[string]string{"harmless": ""}}
			Expect(s.Client.Create(ctx, &networkingv1.NetworkPolicy{ObjectMeta: harmless})).To(Succeed())
		}
		config := exampleEnvironments()
		config.Environments[0].Aliases = nil

		Expect(s.applyEnvironments(ctx, config)).To(HaveExactElements(ready(preview), failing(prod, "shop-prod/older allows egress")))

		Eventually(ctx, operator.Delete).WithArguments(&networkingv1.NetworkPolicy{ObjectMeta: named(prod, "environment-egress")}, client.DryRunAll).Should(MatchError(ContainSubstring("set in the Shoot")))
		Expect(operator.Delete(ctx, older)).To(Succeed())
		Expect(s.Client.DeleteAllOf(ctx, &networkingv1.NetworkPolicy{}, client.InNamespace(prod), client.HasLabels{"harmless"})).To(Succeed())
	})

	It("wait for a namespace that is still being deleted, without failing the shoot", func(ctx SpecContext) {
		held := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: preview, Name: "held", Finalizers: []string{"example.com/hold"}}}
		Expect(s.Client.Create(ctx, held)).To(Succeed())
		config := exampleEnvironments()
		config.Environments[0].Aliases = nil
		Expect(s.applyEnvironments(ctx, &metalv1alpha1.EnvironmentsConfig{Environments: config.Environments[:1]})).To(HaveExactElements(ready(prod)))

		Expect(s.applyEnvironments(ctx, config)).To(HaveExactElements(failing(preview, "is still being deleted"), ready(prod)))

		Expect(s.extension(ctx, environmentsType).Status.LastError).To(BeNil())
		Expect(s.Client.Patch(ctx, held, mergePatch(`{"metadata": {"finalizers": null}}`))).To(Succeed())
		Eventually(ctx, s.Client.Get).WithArguments(in("", preview), &corev1.Namespace{}).Should(beGone())
	})

	It("take over nothing, not even with their labels on it, and one's failure stops no other", func(ctx SpecContext) {
		labels := read[corev1.Namespace](ctx, s.Client, in("", prod)).Labels
		older, service := &corev1.Namespace{ObjectMeta: named("", "shop-older")}, &corev1.Service{
			ObjectMeta: named(prod, "database"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "own.example.com"},
		}
		older.Labels, service.Labels = labels, labels
		Expect(s.Client.Create(ctx, older)).To(Succeed())
		Expect(s.Client.Create(ctx, service)).To(Succeed())
		config := exampleEnvironments()
		claim := *config.Environments[0].DeepCopy()
		claim.Name, claim.DeletionPolicy = "older", "Delete"
		config.Environments = slices.Insert(config.Environments, 0, claim)

		Expect(s.applyEnvironments(ctx, config)).To(HaveExactElements(
			failing("shop-older", "Namespace shop-older exists, and this extension did not create it"), ready(preview), failing(prod, "Service shop-prod/database exists")))

		Expect(s.environmentObjects(ctx)).NotTo(ContainElement(ContainSubstring("shop-older")))
		Eventually(ctx, deploy).WithArguments(operator, prod).Should(Succeed())
		s.expectCondition(ctx, environmentsType, gardencorev1beta1.ConditionFalse, "environment shop-older: Namespace")
		Eventually(ctx, s.events).WithArguments("Extension").Should(ContainElement(event("EnvironmentFailed", "shop-older")))

		config.Environments = config.Environments[1:]
		config.Environments[0].Aliases = nil
		Expect(s.applyEnvironments(ctx, config)).To(HaveExactElements(ready(preview), ready(prod)))
		Expect(s.namespace(ctx, older.Name)).To(HaveField("ResourceVersion", older.ResourceVersion))
		Expect(read[corev1.Service](ctx, s.Client, in(prod, "database")).ResourceVersion).To(Equal(service.ResourceVersion))
		Expect(s.Client.Delete(ctx, service)).To(Succeed())
	})

	It("keep the namespace of a removed one, which can be listed again", func(ctx SpecContext) {
		Expect(s.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(prod, "work")})).To(Succeed())
		config := exampleEnvironments()
		config.Environments = config.Environments[1:]

		Expect(s.applyEnvironments(ctx, config)).To(HaveExactElements(ready(preview)))

		Expect(s.environmentObjects(ctx)).To(HaveEach(HavePrefix(preview)))
		Expect(s.namespace(ctx, prod)).To(HaveField("Labels", And(HaveKeyWithValue("pod-security.kubernetes.io/enforce", "baseline"), Not(HaveKey(HavePrefix(metalv1alpha1.GroupName))))))
		Expect(s.applyEnvironments(ctx, exampleEnvironments())).To(HaveExactElements(ready(preview), ready(prod)))
	})

	It("go with the extension, and take along only the namespace that said Delete", func(ctx SpecContext) {
		s.setExtension(environmentsType, nil)

		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(s.environmentObjects(ctx)).To(BeEmpty())
		s.expectNamespaceDeleted(ctx, preview)
		s.expectNamespaceKept(ctx, prod)
		Expect(s.Client.Get(ctx, in(prod, "work"), &corev1.ConfigMap{})).To(Succeed())
		Eventually(ctx, s.events).WithArguments("Extension").Should(ContainElements(event("EnvironmentDeleted", preview), event("EnvironmentRemoved", prod)))
		Eventually(ctx, s.Client.Get).WithArguments(in("", preview), &corev1.Namespace{}).Should(beGone())
	})
}
