package egress_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestEgress(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Egress")
}

var _ = Describe("A shoot's egress CIDRs", func() {
	var (
		publisher      egress.Publisher
		cluster        *extensionscontroller.Cluster
		infrastructure *extensionsv1alpha1.Infrastructure
		acl            *extensionsv1alpha1.Extension
		deployment     *firewallv2.FirewallDeployment
		gardenIsDown   bool
	)
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name}
	}

	BeforeEach(func() {
		cluster = &extensionscontroller.Cluster{ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace}, Shoot: &gardencorev1beta1.Shoot{
			ObjectMeta: metav1.ObjectMeta{Namespace: "garden-dev", Name: "web"},
			Status:     gardencorev1beta1.ShootStatus{Networking: &gardencorev1beta1.NetworkingStatus{}},
		}}
		infrastructure, acl = &extensionsv1alpha1.Infrastructure{ObjectMeta: meta("web")}, &extensionsv1alpha1.Extension{ObjectMeta: meta("acl")}
		infrastructure.Spec.ProviderConfig = fixture.Raw(metalv1alpha1.InfrastructureConfig{Firewall: metalv1alpha1.Firewall{
			EgressRules: []metalv1alpha1.EgressRule{{NetworkID: fixture.Internet, IPs: []string{"203.0.113.1"}}},
		}})
		deployment, gardenIsDown = &firewallv2.FirewallDeployment{}, false

		seed := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(infrastructure, acl).WithStatusSubresource(infrastructure).Build()
		garden := fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).WithObjects(cluster.Shoot.DeepCopy()).WithStatusSubresource(cluster.Shoot).
			WithInterceptorFuncs(interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
				if gardenIsDown {
					return errors.New("the garden is down")
				}
				return c.Get(ctx, key, object, options...)
			}}).Build()
		publisher = egress.Publisher{Seed: seed, Live: seed, Garden: garden}
	})
	addFirewall := func(ctx context.Context, name, externalIP string) {
		GinkgoHelper()
		fw := &firewallv2.Firewall{ObjectMeta: meta(name)}
		fw.Status.FirewallNetworks = []firewallv2.FirewallNetwork{
			{NetworkType: new("external"), IPs: []string{externalIP}}, {NetworkType: new("privateprimaryunshared"), IPs: []string{"10.0.0.1"}},
		}
		Expect(publisher.Seed.Create(ctx, fw)).To(Succeed())
	}
	publish := func(ctx context.Context) []string {
		GinkgoHelper()
		Expect(publisher.Publish(ctx, cluster, deployment)).To(Succeed())
		Expect(publisher.Garden.Get(ctx, client.ObjectKeyFromObject(cluster.Shoot), cluster.Shoot)).To(Succeed())
		Expect(publisher.Seed.Get(ctx, client.ObjectKeyFromObject(infrastructure), infrastructure)).To(Succeed())
		Expect(infrastructure.Status.EgressCIDRs).To(Equal(cluster.Shoot.Status.Networking.EgressCIDRs))
		return infrastructure.Status.EgressCIDRs
	}

	It("are the egress IPs and every firewall's external IPs, and follow a roll", func(ctx SpecContext) {
		addFirewall(ctx, "active", "192.0.2.1")
		addFirewall(ctx, "standby", "2001:db8::1")
		Expect(publish(ctx)).To(ConsistOf("192.0.2.1/32", "2001:db8::1/128", "203.0.113.1/32"))

		Expect(publisher.Seed.DeleteAllOf(ctx, &firewallv2.Firewall{}, client.InNamespace(fixture.Namespace))).To(Succeed())
		addFirewall(ctx, "new", "192.0.2.2")
		Expect(publish(ctx)).To(ConsistOf("192.0.2.2/32", "203.0.113.1/32"))
	})

	It("leave out an egress IP whose claim has failed", func(ctx SpecContext) {
		infrastructure.Status.LastError = &gardencorev1beta1.LastError{}
		Expect(publisher.Seed.Status().Update(ctx, infrastructure)).To(Succeed())
		deployment.Spec.Template.Spec.EgressRules = []firewallv2.EgressRuleSNAT{{IPs: []string{"203.0.113.9"}}}
		Expect(publish(ctx)).To(ConsistOf("203.0.113.9/32"))
	})

	It("outlast a restore, during which the new seed has no Firewall yet", func(ctx SpecContext) {
		cluster.Shoot.Status.Networking.EgressCIDRs = []string{"192.0.2.1/32"}
		Expect(publisher.UpdateInfrastructure(ctx, cluster, nil)).To(ConsistOf("192.0.2.1/32"))
	})

	DescribeTable("make the ACL extension reconcile", func(ctx SpecContext, before map[string]string, after string) {
		acl.Annotations = before
		Expect(publisher.Seed.Update(ctx, acl)).To(Succeed())
		publish(ctx)
		Expect(publisher.Seed.Get(ctx, client.ObjectKeyFromObject(acl), acl)).To(Succeed())
		Expect(acl.Annotations).To(HaveKeyWithValue("gardener.cloud/operation", after))
	},
		Entry("when they change", nil, "reconcile"),
		Entry("unless gardenlet has requested an operation", map[string]string{"gardener.cloud/operation": "restore"}, "restore"),
	)

	DescribeTable("fail for want of the garden only when they have changed", func(ctx SpecContext, published *sync.Map) {
		publisher.Published = published
		publish(ctx)
		gardenIsDown = true
		Expect(publisher.Publish(ctx, cluster, deployment)).To(Succeed())
		addFirewall(ctx, "new", "192.0.2.2")
		Expect(publisher.Publish(ctx, cluster, deployment)).To(MatchError(ContainSubstring("the garden is down")))
	},
		Entry("in a Worker's reconcile", nil),
		Entry("in the periodic check", &sync.Map{}),
	)
})
