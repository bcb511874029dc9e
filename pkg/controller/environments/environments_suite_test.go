package environments_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

func TestEnvironments(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Environments controller")
}

var server apiserver.Server

var _ = BeforeSuite(func(ctx SpecContext) {
	var firewallCRDs apiserver.CRDs
	for _, crd := range crds.ShootFirewall() {
		firewallCRDs = append(firewallCRDs, crd.DeepCopy())
	}
	server = apiserver.Start(ctx, firewallCRDs,
		apiserver.Gardener(ctx, "extensions.gardener.cloud_clusters", "extensions.gardener.cloud_dnsrecords", "extensions.gardener.cloud_extensions", "extensions.gardener.cloud_infrastructures"))
	Expect(server.Create(ctx, &corev1.Namespace{ObjectMeta: named("", "firewall")})).To(Succeed())

	// kube-controller-manager would aggregate these roles.
	var rules []rbacv1.PolicyRule
	for _, name := range []string{"view", "edit", "admin"} {
		role := kube.Read[rbacv1.ClusterRole](ctx, server, "", name)
		rules = append(rules, kube.Read[rbacv1.ClusterRole](ctx, server, "", "system:aggregate-to-"+name).Rules...)
		role.Rules = rules
		Expect(server.Update(ctx, role)).To(Succeed())
	}
})

// The running spec's shoot and its Extension.
var (
	s        *seedshoot.Shoot
	actuator extension.Actuator
	revoker  ctrlreconcile.Reconciler
	object   *extensionsv1alpha1.Extension
	// config starts as the example's. Its first environment, prod, has nearly every field and is retained. The second, preview,
	// has the deletionPolicy Delete.
	config *metalv1alpha1.EnvironmentsConfig
	// This API server never finishes the deletion of a namespace, so each spec has an app of its own.
	app, prod, preview string
)

var _ = BeforeEach(func(ctx SpecContext) {
	s, app = seedshoot.New(ctx, server, "extensions/shoot.yaml"), "shop"+rand.String(5)
	actuator, revoker = environments.NewControllers(s, nil, s.Recorder)
	config = &metalv1alpha1.EnvironmentsConfig{}
	Expect(json.Unmarshal(s.Cluster(ctx).Shoot.Spec.Extensions[1].ProviderConfig.Raw, config)).To(Succeed())
	config.Environments[0].App, config.Environments[1].App, prod, preview = app, app, app+"-prod", app+"-preview"

	object = &extensionsv1alpha1.Extension{ObjectMeta: s.Meta("metal-environments")}
	s.Add(ctx, object)
	s.Succeed(ctx, object)
})

// syncCluster puts the config into the Cluster resource, as gardenlet does at the start of an operation.
func syncCluster(ctx context.Context) {
	GinkgoHelper()
	s.Edit(ctx, "/spec/extensions/1/providerConfig = "+string(fixture.Raw(config).Raw))
}

func reconcile(ctx context.Context) error {
	GinkgoHelper()
	syncCluster(ctx)
	Expect(s.Has(ctx, object)).To(BeTrue())
	object.Spec.ProviderConfig = fixture.Raw(config)
	Expect(s.Update(ctx, object)).To(Succeed())
	return actuator.Reconcile(ctx, GinkgoLogr, object)
}

// apply reconciles the config, and returns the status.
func apply(ctx context.Context) []metalv1alpha1.EnvironmentStatus {
	GinkgoHelper()
	Expect(reconcile(ctx)).To(Succeed())
	var status metalv1alpha1.EnvironmentsStatus
	Expect(json.Unmarshal(object.Status.ProviderStatus.Raw, &status)).To(Succeed())
	return status.Environments
}

func ready(namespace string) metalv1alpha1.EnvironmentStatus {
	return metalv1alpha1.EnvironmentStatus{Namespace: namespace, Ready: true}
}

func failing(namespace, message string) OmegaMatcher {
	return And(HaveField("Namespace", namespace), HaveField("Ready", false), HaveField("Message", ContainSubstring(message)))
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func readNamespace(ctx context.Context, name string) *corev1.Namespace {
	GinkgoHelper()
	return kube.Read[corev1.Namespace](ctx, s, "", name)
}

func as(user string, groups ...string) client.Client {
	GinkgoHelper()
	restConfig := rest.CopyConfig(server.Environment.Config)
	restConfig.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	impersonated, err := client.New(restConfig, client.Options{Scheme: server.Scheme(), Mapper: server.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	return impersonated
}

// managedObjects lists what the extension has made, apart from namespaces, as NAMESPACE/NAME@VERSION.
func managedObjects(ctx context.Context) (names []string) {
	GinkgoHelper()
	for _, example := range []client.Object{
		&rbacv1.RoleBinding{}, &corev1.ServiceAccount{}, &corev1.Service{}, &corev1.LimitRange{}, &corev1.ResourceQuota{},
		&networkingv1.NetworkPolicy{}, &firewallv1.ClusterwideNetworkPolicy{},
		&admissionregistrationv1.ValidatingAdmissionPolicy{}, &admissionregistrationv1.ValidatingAdmissionPolicyBinding{},
	} {
		kind, err := s.GroupVersionKindFor(example)
		Expect(err).NotTo(HaveOccurred())
		objects := &metav1.PartialObjectMetadataList{}
		objects.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		Expect(s.List(ctx, objects, client.MatchingLabels{"app.kubernetes.io/managed-by": "metal-environments"})).To(Succeed())
		for _, item := range objects.Items {
			names = append(names, item.Namespace+"/"+item.Name+"@"+item.ResourceVersion)
		}
	}
	return names
}
