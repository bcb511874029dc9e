package environments_test

import (
	"context"
	"slices"
	"strings"

	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

func newPod(namespace string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: named(namespace, "app"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/app"}}}}
}

func deploy(ctx context.Context, user client.Client, namespace string) error {
	return user.Create(ctx, newPod(namespace), client.DryRunAll)
}

func allowAllEgress(namespace string) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{ObjectMeta: named(namespace, "open"), Spec: networkingv1.NetworkPolicySpec{Egress: []networkingv1.NetworkPolicyEgressRule{{}}}}
}

func isGuard(name string) bool { return strings.HasPrefix(name, "/metal-environments-") }

func beForbidden() OmegaMatcher { return MatchError(apierrors.IsForbidden, "IsForbidden") }

var _ = Describe("A team's environments", func() {
	var operator, developer client.Client
	BeforeEach(func() { operator, developer = as("operator", "shop-operators"), as("developer", "shop-developers") })

	It("let an admin and a pipeline deploy in their own only, and a reader neither write nor read Secrets", func(ctx SpecContext) {
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), ready(prod)))

		Expect(s.Has(ctx, &corev1.ServiceAccount{ObjectMeta: named(prod, "deployer")})).To(BeTrue())
		Eventually(ctx, deploy).WithArguments(developer, preview).Should(Succeed())
		for _, user := range []client.Client{operator, as("system:serviceaccount:" + prod + ":deployer")} {
			Eventually(ctx, deploy).WithArguments(user, prod).Should(Succeed())
			Expect(deploy(ctx, user, preview)).To(beForbidden())
			Expect(deploy(ctx, user, "default")).To(beForbidden())
		}
		Eventually(ctx, developer.List).WithArguments(&corev1.PodList{}, client.InNamespace(prod)).Should(Succeed())
		Expect(deploy(ctx, developer, prod)).To(beForbidden())
		Expect(developer.List(ctx, &corev1.SecretList{}, client.InNamespace(prod))).To(beForbidden())
	})

	It("give a pod the default limits, and refuse a privileged one", func(ctx SpecContext) {
		apply(ctx)
		for namespace, memory := range map[string]string{prod: "1Gi", preview: "512Mi"} {
			Eventually(ctx, func(ctx context.Context) (corev1.ResourceList, error) {
				pod := newPod(namespace)
				err := s.Create(ctx, pod, client.DryRunAll)
				return pod.Spec.Containers[0].Resources.Limits, err
			}).Should(Equal(corev1.ResourceList{"memory": resource.MustParse(memory)}))
		}
		privileged := newPod(prod)
		privileged.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
		Expect(s.Create(ctx, privileged)).To(MatchError(ContainSubstring(`violates PodSecurity "baseline`)))
	})

	It("are confined if they have egress rules, and their admins cannot lift that", func(ctx SpecContext) {
		apply(ctx)

		Expect(s.Has(ctx, &firewallv1.ClusterwideNetworkPolicy{ObjectMeta: named("firewall", "environment-"+prod)})).To(BeTrue())
		policy := kube.Read[networkingv1.NetworkPolicy](ctx, s, prod, "environment-egress")
		for _, cidr := range []string{seedshoot.NodeCIDR, "10.240.0.0/13", "10.248.0.0/18", seedshoot.APIServerIP + "/32"} {
			Expect(policy.Spec.Egress).To(ContainElement(HaveField("To", ContainElement(networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}}))))
		}

		Eventually(ctx, operator.Delete).WithArguments(policy, client.DryRunAll).Should(And(beForbidden(), MatchError(ContainSubstring("are set in the Shoot"))))
		Expect(operator.Create(ctx, allowAllEgress(prod))).To(MatchError(ContainSubstring("are set in the Shoot")))
		Expect(operator.Create(ctx, &networkingv1.NetworkPolicy{ObjectMeta: named(prod, "ingress")}, client.DryRunAll)).To(Succeed())
		Eventually(ctx, developer.Create).WithArguments(allowAllEgress(preview), client.DryRunAll).Should(Succeed())
	})

	It("report an older policy that lifts a new confinement, which their admins can delete", func(ctx SpecContext) {
		rules := config.Environments[0].Egress
		config.Environments[0].Egress = nil
		apply(ctx)
		s.Add(ctx, allowAllEgress(prod))
		config.Environments[0].Egress = rules

		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, prod+"/open allows egress")))

		Eventually(ctx, operator.Delete).WithArguments(&networkingv1.NetworkPolicy{ObjectMeta: named(prod, "environment-egress")}, client.DryRunAll).
			Should(MatchError(ContainSubstring("set in the Shoot")))
		Expect(operator.Delete(ctx, allowAllEgress(prod))).To(Succeed())
	})

	It("revoke a removed group, and lose what is no longer listed", func(ctx SpecContext) {
		apply(ctx)
		Eventually(ctx, deploy).WithArguments(operator, prod).Should(Succeed())
		config.DefaultLimits, config.DefaultQuota = nil, nil
		config.Environments[0] = metalv1alpha1.Environment{App: app, Name: "prod", AdminGroups: []string{`oidc:"$(team)" ä: #1`}}

		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))

		objects := managedObjects(ctx)
		Expect(objects).NotTo(ContainElement(MatchRegexp("^/metal-environments-(egress|services)@")))
		Expect(slices.DeleteFunc(objects, isGuard)).To(ConsistOf(HavePrefix(prod+"/environment-admins@"), HavePrefix(preview+"/environment-admins@")))
		Eventually(ctx, deploy).WithArguments(operator, prod).Should(beForbidden())
		Expect(deploy(ctx, as("someone", config.Environments[0].AdminGroups...), prod)).To(Succeed())
	})
})
