package bastion_test

import (
	"context"
	"strings"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	component "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

func TestBastion(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Bastion controller")
}

const (
	office = "192.0.2.0/24"
	// closed is the source range of a Service that admits nobody.
	closed = "0.0.0.0/32"
	// serviceIPs is where the simulator's external networks lie.
	serviceIPs = "198.19.0.0/16"

	addFinalizer    = `{"metadata": {"finalizers": ["example.com/hold"]}}`
	removeFinalizer = `{"metadata": {"finalizers": null}}`
)

var server apiserver.Server

// The running spec's shoot, its metal-api, and the controller's options.
var (
	s       *seedshoot.Shoot
	sim     *metalsim.Simulator
	options bastion.Options
)

var _ = BeforeSuite(func(ctx SpecContext) { server = apiserver.StartSeed(ctx) })

var _ = BeforeEach(func(ctx SpecContext) {
	s, sim = seedshoot.New(ctx, server, "shoot.yaml"), fixture.StartMetal()
	s.EditProfile(ctx, fixture.Installation+"/endpoint = "+sim.URL())
	labels := map[string]string{"app": "metal-ccm"}
	s.Add(ctx,
		&corev1.Secret{ObjectMeta: s.Meta("cloudprovider"), Data: fixture.Credentials()},
		&extensionsv1alpha1.Infrastructure{ObjectMeta: s.Meta(seedshoot.Name), Spec: extensionsv1alpha1.InfrastructureSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "metal", ProviderConfig: s.Cluster(ctx).Shoot.Spec.Provider.InfrastructureConfig},
			SecretRef:   corev1.SecretReference{Namespace: s.Namespace, Name: "cloudprovider"},
		}},
		&appsv1.Deployment{ObjectMeta: s.Meta("cloud-controller-manager"), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{
				{Name: "c", Image: "i", Env: []corev1.EnvVar{{Name: "METAL_DEFAULT_EXTERNAL_NETWORK_ID", Value: fixture.Internet}}},
			}}},
		}},
	)

	// Each spec's simulator hands out the same IPs, so no Service may stay behind.
	DeferCleanup(s.DeleteAllOf, &corev1.Service{}, client.InNamespace(metav1.NamespaceSystem))

	vector, err := images.Load("registry.example.com/extension:v1", "")
	Expect(err).NotTo(HaveOccurred())
	options = bastion.Options{Images: vector, Metal: metal.NewConnector(metal.DefaultTimeout)}
})

func allowIngress(ctx context.Context, networks ...string) {
	GinkgoHelper()
	s.EditProfile(ctx, fixture.Isolation+"/allowedNetworks/ingress = ["+strings.Join(networks, ", ")+"]")
}

func serviceTag(namespace, name string) string {
	return metal.Owner{ID: fixture.ClusterID}.ServiceTag(namespace, name)
}

func ips() map[string][]string { return fixture.TagsByIP(sim, fixture.Project) }

// waitFor matches an error that requeues the Bastion.
func waitFor(what string) OmegaMatcher {
	return And(BeAssignableToTypeOf(&reconcilerutils.RequeueAfterError{}), MatchError(MatchRegexp("waiting for .*"+what)))
}

// testBastion is a Bastion, with what the controller's neighbours do for it.
type testBastion struct {
	*extensionsv1alpha1.Bastion

	key fixture.SSHKey
}

func newBastion(ctx context.Context, ranges ...string) *testBastion {
	GinkgoHelper()
	key := fixture.NewSSHKey()
	object := &extensionsv1alpha1.Bastion{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, GenerateName: "cli-"}, Spec: fixture.BastionSpec(key.Authorized(), ranges...)}
	s.Add(ctx, object)
	return &testBastion{Bastion: object, key: key}
}

// newOpenBastion returns a Bastion whose Service has an IP and is open to the office.
func newOpenBastion(ctx context.Context) (b *testBastion, ip string) {
	GinkgoHelper()
	b = newBastion(ctx, office)
	ip = b.deployWithIP(ctx)
	if options.Config.DNS.Enabled {
		Expect(b.reconcile(ctx)).To(waitFor("the DNS record"))
		s.Succeed(ctx, b.record())
	}
	Expect(b.reconcile(ctx)).To(Succeed())
	Expect(b.ranges(ctx)).To(ConsistOf(office))
	return b, ip
}

func (b *testBastion) reconcile(ctx context.Context) error {
	return bastion.NewActuator(s, s.Recorder, options).Reconcile(ctx, GinkgoLogr, b.Bastion, s.Cluster(ctx))
}

func (b *testBastion) delete(ctx context.Context) error {
	return bastion.NewActuator(s, s.Recorder, options).Delete(ctx, GinkgoLogr, b.Bastion, s.Cluster(ctx))
}

func (b *testBastion) name() string { return component.Name(b.Bastion) }

func (b *testBastion) resource() *resourcesv1alpha1.ManagedResource {
	return &resourcesv1alpha1.ManagedResource{ObjectMeta: s.Meta(b.name())}
}

func (b *testBastion) record() *extensionsv1alpha1.DNSRecord {
	return &extensionsv1alpha1.DNSRecord{ObjectMeta: s.Meta(b.name())}
}

func (b *testBastion) service(ctx context.Context) *corev1.Service {
	GinkgoHelper()
	return kube.Read[corev1.Service](ctx, s, metav1.NamespaceSystem, b.name())
}

func (b *testBastion) ranges(ctx context.Context) []string {
	GinkgoHelper()
	return b.service(ctx).Spec.LoadBalancerSourceRanges
}

func (b *testBastion) objects(ctx context.Context) []client.Object {
	GinkgoHelper()
	objects, err := managedresources.GetObjects(ctx, s, s.Namespace, b.name())
	Expect(err).NotTo(HaveOccurred())
	return objects
}

// apply does the resource manager's work.
func (b *testBastion) apply(ctx context.Context) {
	GinkgoHelper()
	s.Add(ctx, fixture.Named[*corev1.Service](b.objects(ctx), b.name()))
	resource := b.resource()
	s.Merge(ctx, resource, addFinalizer)
	s.ReportHealthy(ctx, resource)
}

// remove does the resource manager's work for a deleted ManagedResource.
func (b *testBastion) remove(ctx context.Context) {
	GinkgoHelper()
	Expect(s.Delete(ctx, b.service(ctx))).To(Succeed())
	s.Merge(ctx, b.resource(), removeFinalizer)
}

func (b *testBastion) allocateIP() string {
	GinkgoHelper()
	return fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "ephemeral", serviceTag(metav1.NamespaceSystem, b.name()))
}

// assignIP does metal-ccm's work.
func (b *testBastion) assignIP(ctx context.Context) string {
	GinkgoHelper()
	ip, service := b.allocateIP(), b.service(ctx)
	s.Merge(ctx, service, `{"spec": {"loadBalancerIP": "`+ip+`"}}`)
	s.SetStatus(ctx, service, `{"loadBalancer": {"ingress": [{"ip": "`+ip+`"}]}}`)
	return ip
}

// deployWithIP stops just before the reconcile that may open the Service.
func (b *testBastion) deployWithIP(ctx context.Context) (ip string) {
	GinkgoHelper()
	Expect(b.reconcile(ctx)).To(waitFor("the shoot to apply"))
	b.apply(ctx)
	return b.assignIP(ctx)
}

func (b *testBastion) expectNothingInSeed(ctx context.Context) {
	GinkgoHelper()
	Expect(s.Has(ctx, b.resource())).To(BeFalse())
	Expect(s.Has(ctx, b.record())).To(BeFalse())
	Expect(s.SecretNames(ctx)).NotTo(ContainElement(ContainSubstring(b.name())))
}
