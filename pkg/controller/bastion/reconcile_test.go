package bastion_test

import (
	"context"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

var _ = Describe("A Bastion's reconcile", func() {
	It("opens the Service only once that has its IP, and to the IPv4 ranges alone", func(ctx SpecContext) {
		b := newBastion(ctx, office, "2001:db8::/64")
		Expect(b.reconcile(ctx)).To(waitFor("the shoot to apply"))
		Expect(b.reconcile(ctx)).To(waitFor("a node that can run a pod"))
		b.apply(ctx)
		Expect(b.reconcile(ctx)).To(waitFor("the IP of the jump host's Service"))
		Expect(b.ranges(ctx)).To(ConsistOf(closed))

		ip := b.assignIP(ctx)
		Expect(b.reconcile(ctx)).To(Succeed())

		Expect(kube.Read[extensionsv1alpha1.Bastion](ctx, s, s.Namespace, b.Name).Status.Ingress).To(Equal(&corev1.LoadBalancerIngress{IP: ip}))
		Expect(b.service(ctx).Spec).To(And(HaveField("LoadBalancerSourceRanges", ConsistOf(office)), HaveField("HealthCheckNodePort", BeZero()),
			HaveField("Ports", HaveExactElements(And(HaveField("Port", int32(22)), HaveField("NodePort", BeZero()))))))
		Expect(fixture.Named[*appsv1.Deployment](b.objects(ctx), b.name()).Spec.Template.Spec.Containers).To(ConsistOf(And(
			HaveField("Image", "registry.example.com/extension:v1"), HaveField("Args", ContainElement("--node-network="+seedshoot.NodeCIDR)))))
	})

	DescribeTable("puts the operator's pull secret into the shoot", func(ctx SpecContext, inShoots bool, secrets int) {
		var err error
		options.Pull, err = workload.PullFrom(&configv1alpha1.ControllerConfiguration{ImagePullSecret: &configv1alpha1.ImagePullSecret{EncodedDockerConfigJSON: "e30=", InShoots: inShoots}})
		Expect(err).NotTo(HaveOccurred())
		b := newBastion(ctx, office)
		Expect(b.reconcile(ctx)).To(waitFor("the shoot to apply"))

		isOther := func(secret *corev1.Secret) bool { return secret.Type != corev1.SecretTypeDockerConfigJson }
		Expect(slices.DeleteFunc(fixture.All[*corev1.Secret](b.objects(ctx)), isOther)).To(HaveLen(secrets))
	},
		Entry("not by default", false, 0),
		Entry("only with inShoots", true, 1),
	)

	It("applies changed ranges with the same IP, host key and pod", func(ctx SpecContext) {
		b, ip := newOpenBastion(ctx)
		before := b.objects(ctx)
		b.Spec = fixture.BastionSpec(b.key.Authorized(), "192.0.2.7/32")

		Expect(b.reconcile(ctx)).To(Succeed())

		Expect(b.ranges(ctx)).To(ConsistOf("192.0.2.7/32"))
		Expect(b.Status.Ingress.IP).To(Equal(ip))
		Expect(b.objects(ctx)).To(Equal(before))
	})

	It("closes the Service when the last IPv4 range goes, and does not open it to the world", func(ctx SpecContext) {
		b, _ := newOpenBastion(ctx)
		b.Spec = fixture.BastionSpec(b.key.Authorized(), "2001:db8::/64")
		Expect(b.reconcile(ctx)).To(fixture.BeAConfigurationProblem("needs an IPv4 range"))
		Expect(b.ranges(ctx)).To(ConsistOf(closed))
	})

	It("closes a Service that has lost its IP", func(ctx SpecContext) {
		b, _ := newOpenBastion(ctx)
		s.SetStatus(ctx, b.service(ctx), `{"loadBalancer": {"ingress": null}}`)
		Expect(b.reconcile(ctx)).To(waitFor("the IP"))
		Expect(b.ranges(ctx)).To(ConsistOf(closed))
	})

	DescribeTable("refuses it, and leaves nothing in the seed,", func(ctx SpecContext, prepare func(context.Context, *testBastion), message string) {
		b := newBastion(ctx, office, "203.0.113.0/24")
		prepare(ctx, b)
		Expect(b.reconcile(ctx)).To(fixture.BeAConfigurationProblem(message))
		b.expectNothingInSeed(ctx)
		Expect(b.delete(ctx)).To(Succeed())
	},
		Entry("without a key", func(_ context.Context, b *testBastion) { b.Spec = fixture.BastionSpec("", office) }, "holds no public key"),
		Entry("on a workerless shoot", editShoot("/spec/provider/workers", fixture.Infrastructure), "workerless"),
		Entry("on a hibernated shoot", editShoot(seedshoot.WantsHibernation), "hibernated"),
		Entry("on a shoot that is waking up", editShoot(seedshoot.WasHibernated), "hibernated"),
		Entry("from outside a forbidden shoot's allowed networks", editShoot(seedshoot.Forbidden), "203.0.113.0/24 is outside"),
		Entry("without a default external network", func(ctx context.Context, _ *testBastion) {
			s.Merge(ctx, &appsv1.Deployment{ObjectMeta: s.Meta("cloud-controller-manager")}, `{"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "i"}]}}}}`)
		}, "no default external network"),
	)

	Describe("with DNS names", func() {
		BeforeEach(func() { options.Config.DNS.Enabled = true })

		It("gives each Bastion its own, from the provider of the API server's record", func(ctx SpecContext) {
			external := kube.Read[extensionsv1alpha1.DNSRecord](ctx, s, s.Namespace, seedshoot.Name+"-external")
			for range 2 {
				b, ip := newOpenBastion(ctx)
				Expect(b.Status.Ingress).To(Equal(&corev1.LoadBalancerIngress{IP: ip, Hostname: b.name() + ".web.example.com"}))
				Expect(kube.Read[extensionsv1alpha1.DNSRecord](ctx, s, s.Namespace, b.name()).Spec).To(And(HaveField("Name", b.Status.Ingress.Hostname),
					HaveField("Values", ConsistOf(ip)), HaveField("Type", external.Spec.Type), HaveField("SecretRef", external.Spec.SecretRef)))
			}
		})

		It("serves a failed shoot without one", func(ctx SpecContext) {
			s.Edit(ctx, seedshoot.Failed)
			b := newBastion(ctx, office)
			ip := b.deployWithIP(ctx)
			Expect(b.reconcile(ctx)).To(Succeed())
			Expect(b.Status.Ingress).To(Equal(&corev1.LoadBalancerIngress{IP: ip}))
		})
	})

	Describe("on a forbidden shoot", func() {
		BeforeEach(func(ctx SpecContext) {
			s.Edit(ctx, seedshoot.Forbidden)
			allowIngress(ctx, office, serviceIPs)
		})

		It("never opens a Service whose IP is outside the allowed networks", func(ctx SpecContext) {
			allowIngress(ctx, office)
			b := newBastion(ctx, office)
			ip := b.deployWithIP(ctx)
			Expect(b.reconcile(ctx)).To(fixture.BeAConfigurationProblem("the jump host's IP " + ip + " is outside"))
			Expect(b.ranges(ctx)).To(ConsistOf(closed))
		})

		It("waits until each running firewall allows the IP", func(ctx SpecContext) {
			firewall := &firewallv2.Firewall{ObjectMeta: s.Meta("running"), Spec: firewallv2.FirewallSpec{
				Networks: []string{}, AllowedNetworks: firewallv2.AllowedNetworks{Ingress: []string{office}},
			}}
			s.Add(ctx, firewall)
			b := newBastion(ctx, office)
			b.deployWithIP(ctx)
			Expect(b.reconcile(ctx)).To(waitFor("firewall running to allow"))
			Expect(b.ranges(ctx)).To(ConsistOf(closed))

			s.Merge(ctx, firewall, `{"spec": {"allowedNetworks": {"ingress": ["`+serviceIPs+`"]}}}`)
			Expect(b.reconcile(ctx)).To(Succeed())
		})

		It("is not started by a change of the Cluster that leaves the Bastion open", func(ctx SpecContext) {
			newOpenBastion(ctx)
			affected, cluster := bastion.ToAffectedBastions(s, predicate.Funcs{}), &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
			Expect(affected(ctx, cluster)).To(BeEmpty())
			allowIngress(ctx, serviceIPs)
			Expect(affected(ctx, cluster)).To(HaveLen(1))
		})

		It("closes and reopens the Service as soon as the Cluster's allowed networks change, even if the shoot has failed", func(ctx SpecContext) {
			b, _ := newOpenBastion(ctx)
			s.Succeed(ctx, b.Bastion)
			s.Edit(ctx, seedshoot.Failed)
			runController()

			allowIngress(ctx, office)
			Eventually(ctx, b.ranges).Should(ConsistOf(closed))
			Eventually(ctx, func(ctx context.Context) *extensionsv1alpha1.Bastion {
				return kube.Read[extensionsv1alpha1.Bastion](ctx, s, s.Namespace, b.Name)
			}).Should(HaveField("Status.LastError", Not(BeNil())))
			allowIngress(ctx, office, serviceIPs)
			Eventually(ctx, b.ranges).Should(ConsistOf(office))
		})
	})
})

func editShoot(edits ...string) func(context.Context, *testBastion) {
	return func(ctx context.Context, _ *testBastion) { s.Edit(ctx, edits...) }
}

// runController runs the whole controller for the spec's shoot, until the spec ends.
func runController() {
	GinkgoHelper()
	mgr, err := manager.New(server.Environment.Config, manager.Options{
		Scheme: server.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
			&extensionsv1alpha1.Bastion{}: {Namespaces: map[string]cache.Config{s.Namespace: {}}},
			&extensionsv1alpha1.Cluster{}: {Field: fields.OneTermEqualSelector("metadata.name", s.Namespace)},
		}},
		NewClient: func(*rest.Config, client.Options) (client.Client, error) { return server.Client, nil },
	})
	Expect(err).NotTo(HaveOccurred())
	options.Controller.SkipNameValidation = new(true)
	Expect(bastion.AddToManager(mgr, options)).To(Succeed())
	apiserver.RunManager(mgr)
}
