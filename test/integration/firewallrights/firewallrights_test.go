// Package firewallrights_test uses the two accounts that a firewall can reach in a shoot, against a real API server.
package firewallrights_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/firewall-controller-manager/api/v2/helper"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/firewallcalls"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

const userDataAccess = "firewall-controller-shoot-access-shoot-firewall"

var (
	// admin's cluster is both the seed and the shoot.
	admin apiserver.Server
	// shared is the account of firewall-controller-manager and firewall-controller. The other one's token is in the user data.
	shared, inUserData client.WithWatch
	sharedConfig       *rest.Config
)

func TestFirewallRights(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Firewall rights")
}

func in(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func as(account string) (client.WithWatch, *rest.Config) {
	config := rest.CopyConfig(admin.Environment.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + account
	c, err := client.NewWithWatch(config, client.Options{Scheme: admin.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	return c, config
}

func headless(namespace, name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: in(namespace, name), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 80}}}}
}

func tokenOf(account string, meta metav1.ObjectMeta) *corev1.Secret {
	meta.Annotations = map[string]string{corev1.ServiceAccountNameKey: account}
	return &corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeServiceAccountToken}
}

func event(name string) *corev1.Event {
	return &corev1.Event{ObjectMeta: in("default", name), InvolvedObject: corev1.ObjectReference{Namespace: "default"}}
}

func policy(name string) *firewallv1.ClusterwideNetworkPolicy {
	return &firewallv1.ClusterwideNetworkPolicy{ObjectMeta: in("firewall", name)}
}

// ensureRBAC is firewall-controller-manager's own code. A new FirewallDeployment is refused if it fails.
func ensureRBAC(ctx context.Context) error {
	deployment := &firewallv2.FirewallDeployment{ObjectMeta: in("default", firewall.DeploymentName)}
	return helper.EnsureFirewallControllerRBAC(ctx, admin.Environment.Config, sharedConfig, deployment, "firewall", &firewallv2.ShootAccess{})
}

var _ = BeforeSuite(func(ctx SpecContext) {
	admin = apiserver.Start(ctx, crds.ShootFirewall())
	for _, object := range append(firewallmanager.ShootObjects(),
		&corev1.Secret{ObjectMeta: in("kube-system", "other")}, &corev1.Secret{ObjectMeta: in("firewall", "droptailer-client")},
		&corev1.ConfigMap{ObjectMeta: in("kube-system", "other")}, headless("default", "other"), event("other"), policy("other"),
	) {
		if _, isInstalled := object.(*apiextensionsv1.CustomResourceDefinition); !isInstalled {
			Expect(admin.Create(ctx, object)).To(Succeed())
		}
	}
	shared, sharedConfig = as("kube-system:firewall-controller-manager")
	inUserData, _ = as("firewall:" + userDataAccess)

	// Roles and policies take a moment to count.
	Eventually(ensureRBAC).WithContext(ctx).WithTimeout(time.Minute).Should(Succeed())
	Eventually(func() error { return inUserData.Create(ctx, headless("default", "new"), client.DryRunAll) }).Should(MatchError(ContainSubstring("only its own objects")))
})

var _ = Describe("firewall-controller-manager", func() {
	It("keeps the account for the user data, after Kubernetes has filled its Secret", func(ctx SpecContext) {
		kube.Merge(ctx, admin, &corev1.Secret{ObjectMeta: in("firewall", userDataAccess)},
			`{"metadata": {"annotations": {"kubernetes.io/service-account.uid": "1"}}, "stringData": {"token": "issued"}}`)
		Expect(ensureRBAC(ctx)).To(Succeed())
		Expect(helper.GetAccessKubeconfig(&helper.AccessConfig{
			Ctx: ctx, Config: sharedConfig, Namespace: "firewall", ApiServerURL: "https://api.example.com", ForShoot: true,
			Deployment: &firewallv2.FirewallDeployment{ObjectMeta: in("default", firewall.DeploymentName)},
		})).To(ContainSubstring("token: issued"))
	})

	It("finds or creates its namespace", func(ctx SpecContext) {
		Expect(shared.List(ctx, &corev1.NamespaceList{})).To(Succeed())
		watcher, err := shared.Watch(ctx, &corev1.NamespaceList{})
		Expect(err).NotTo(HaveOccurred())
		watcher.Stop()
		Expect(shared.Create(ctx, &corev1.Namespace{ObjectMeta: in("", "firewall")})).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))
	})

	It("keeps a monitor, into which the firewall reports", func(ctx SpecContext) {
		monitor := &firewallv2.FirewallMonitor{ObjectMeta: in("firewall", "a"), Networks: []string{}, Conditions: firewallv2.Conditions{}}
		Expect(shared.Create(ctx, monitor)).To(Succeed())
		Expect(shared.Get(ctx, client.ObjectKeyFromObject(monitor), monitor)).To(Succeed())
		Expect(shared.Update(ctx, monitor)).To(Succeed())
		kube.Merge(ctx, shared, monitor, `{"metadata": {"annotations": null}}`)
		Expect(shared.Delete(ctx, monitor)).To(Succeed())
	})
})

var _ = Describe("firewall-controller", func() {
	It("fills its caches", func(ctx SpecContext) {
		Expect(firewallcalls.FillCaches(ctx, shared)).To(Succeed())
	})

	It("exposes its exporters, and so does its successor", func(ctx SpecContext) {
		Expect(firewallcalls.ExposeExporters(ctx, shared, "192.0.2.1")).To(Succeed())
		Expect(firewallcalls.ExposeExporters(ctx, shared, "192.0.2.2")).To(Succeed())
	})

	It("stores its DNS cache", func(ctx SpecContext) {
		cache := &corev1.ConfigMap{ObjectMeta: in("firewall", "fqdnstate")}
		Expect(shared.Create(ctx, cache)).To(Succeed())
		cache.Data = map[string]string{"state": "{}"}
		Expect(shared.Update(ctx, cache)).To(Succeed())
	})

	It("reports on policies, and on Services in any namespace", func(ctx SpecContext) {
		Expect(shared.Status().Update(ctx, kube.Read[firewallv1.ClusterwideNetworkPolicy](ctx, admin, "firewall", "other"))).To(Succeed())
		Expect(shared.Create(ctx, event("new"))).To(Succeed())
		kube.Merge(ctx, shared, event("new"), `{"count": 2}`)
	})
})

var _ = Describe("Neither of a firewall's accounts may", func() {
	forbidden := MatchError(apierrors.IsForbidden, "IsForbidden")
	changed := func(service *corev1.Service, change func(*corev1.ServiceSpec)) *corev1.Service {
		change(&service.Spec)
		return service
	}

	DescribeTable("create", func(ctx SpecContext, object client.Object) {
		Expect(shared.Create(ctx, object, client.DryRunAll)).To(forbidden)
		Expect(inUserData.Create(ctx, object, client.DryRunAll)).To(forbidden)
	},
		Entry("a token in kube-system", tokenOf("clusterrole-aggregation-controller", in("kube-system", userDataAccess))),
		Entry("another Secret in its namespace", tokenOf(userDataAccess, in("firewall", "new"))),
		Entry("its Secret for another account", tokenOf("default", in("firewall", userDataAccess))),
		Entry("a ServiceAccount", &corev1.ServiceAccount{ObjectMeta: in("firewall", "new")}),
		Entry("a ClusterRole", &rbacv1.ClusterRole{ObjectMeta: in("", "new")}),
		Entry("a ClusterRoleBinding", &rbacv1.ClusterRoleBinding{
			ObjectMeta: in("", "new"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:firewall-controller-manager"},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "someone"}},
		}),
		Entry("a Namespace", &corev1.Namespace{ObjectMeta: in("", "new")}),
		Entry("another ConfigMap", &corev1.ConfigMap{ObjectMeta: in("firewall", "new")}),
		Entry("another Service", headless("firewall", "new")),
		Entry("its Service elsewhere", headless("kube-system", "node-exporter")),
		Entry("its Service as a load balancer", changed(headless("firewall", "node-exporter"), func(s *corev1.ServiceSpec) { s.ClusterIP, s.Type = "", corev1.ServiceTypeLoadBalancer })),
		Entry("its Service with an external IP", changed(headless("firewall", "node-exporter"), func(s *corev1.ServiceSpec) { s.ClusterIP, s.ExternalIPs = "", []string{"192.0.2.9"} })),
		Entry("Endpoints for another Service", &corev1.Endpoints{ObjectMeta: in("default", "other")}), //nolint:staticcheck // They still steer traffic.
		Entry("a firewall policy", policy("new")),
	)

	DescribeTable("change or delete", func(ctx SpecContext, object client.Object) {
		Expect(admin.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
		object.SetLabels(map[string]string{"changed": "true"})
		for _, account := range []client.Client{shared, inUserData} {
			Expect(account.Update(ctx, object, client.DryRunAll)).To(forbidden)
			Expect(account.Delete(ctx, object, client.DryRunAll)).To(forbidden)
		}
		Expect(admin.Update(ctx, object, client.DryRunAll)).To(Succeed())
	},
		Entry("a Secret in kube-system", &corev1.Secret{ObjectMeta: in("kube-system", "other")}),
		Entry("another Secret in its namespace", &corev1.Secret{ObjectMeta: in("firewall", "droptailer-client")}),
		Entry("a ConfigMap", &corev1.ConfigMap{ObjectMeta: in("kube-system", "other")}),
		Entry("a Service", headless("default", "other")),
		Entry("a firewall policy", policy("other")),
		Entry("a CRD", &apiextensionsv1.CustomResourceDefinition{ObjectMeta: in("", "clusterwidenetworkpolicies.metal-stack.io")}),
		Entry("its ClusterRole", &rbacv1.ClusterRole{ObjectMeta: in("", userDataAccess)}),
		Entry("its ClusterRoleBinding", &rbacv1.ClusterRoleBinding{ObjectMeta: in("", userDataAccess)}),
	)

	It("delete events", func(ctx SpecContext) {
		for _, account := range []client.Client{shared, inUserData} {
			Expect(account.Delete(ctx, event("other"))).To(forbidden)
			Expect(account.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace("default"))).To(forbidden)
		}
	})
})
