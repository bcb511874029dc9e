package environments_test

import (
	"testing"

	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestEnvironments(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Environments")
}

const everyField = `podSecurity: restricted, adminGroups: [a], readerGroups: [r], pipelineServiceAccounts: [{name: own}, {name: other, namespace: ci}],
  limits: {max: {memory: 8Gi}}, aliases: [{name: database, host: db.example.com}],
  egress: [{cidrs: [198.51.100.32/28], ports: [{port: 5432}, {port: 8000, endPort: 8080, protocol: UDP}]}]`

// render returns the objects of the environment shop-prod with these fields.
func render(fields string) []client.Object {
	GinkgoHelper()
	var config metalv1alpha1.EnvironmentsConfig
	Expect(yaml.UnmarshalStrict([]byte(`{defaultLimits: {default: {memory: 512Mi}}, environments: [{app: shop, name: prod, `+fields+`}]}`), &config)).To(Succeed())
	return environments.Objects(config.Environments[0], environments.Values{
		DefaultLimits: config.DefaultLimits, ClusterNetworks: []string{"10.0.16.0/22"}, APIServer: []string{"192.0.2.10/32"},
	})
}

var _ = Describe("An environment's objects", func() {
	It("are a labelled namespace with the default limits, unless more is asked for", func() {
		Expect(render("")).To(HaveExactElements(
			And(BeAssignableToTypeOf(&corev1.Namespace{}), HaveField("Name", "shop-prod"), HaveField("Labels", And(
				HaveKeyWithValue("pod-security.kubernetes.io/enforce", "baseline"),
				HaveKeyWithValue(environments.LabelApp, "shop"), HaveKeyWithValue(environments.LabelEnvironment, "prod")))),
			HaveField("Spec.Limits", ConsistOf(HaveField("Default", HaveKey(corev1.ResourceMemory)))),
		))
	})

	It("take the environment's own limits in place of the default ones, and none for empty limits", func() {
		Expect(fixture.All[*corev1.LimitRange](render(everyField))).To(ConsistOf(HaveField("Spec.Limits", ConsistOf(And(HaveField("Default", BeEmpty()), HaveField("Max", HaveLen(1)))))))
		Expect(render("limits: {}")).To(HaveLen(1))
	})

	It("take the environment's own quota in place of the default one, and none for an empty quota", func() {
		values := environments.Values{DefaultQuota: corev1.ResourceList{"pods": resource.MustParse("9")}}
		quotas := func(own corev1.ResourceList) []*corev1.ResourceQuota {
			return fixture.All[*corev1.ResourceQuota](environments.Objects(metalv1alpha1.Environment{App: "shop", Name: "prod", Quota: own}, values))
		}
		own := corev1.ResourceList{"secrets": resource.MustParse("3")}
		Expect(quotas(nil)).To(ConsistOf(HaveField("Spec.Hard", values.DefaultQuota)))
		Expect(quotas(own)).To(ConsistOf(HaveField("Spec.Hard", own)))
		Expect(quotas(corev1.ResourceList{})).To(BeEmpty())
	})

	It("restrict before they grant access, and can be traced back to the environment", func() {
		var names []string
		for _, object := range render(everyField)[1:] {
			Expect(environments.NamespaceOf(object)).To(Equal("shop-prod"))
			names = append(names, object.GetName())
		}
		Expect(names).To(HaveExactElements("environment-limits", "environment-egress", "environment-shop-prod", "database",
			"own", "environment-admins", "environment-readers", "environment-pipelines"))
		for _, object := range environments.Guards(true) {
			Expect(environments.NamespaceOf(object)).To(BeEmpty())
		}
	})

	It("bind a pipeline's account in another namespace without creating it", func() {
		objects := render(everyField)
		Expect(fixture.Named[*rbacv1.RoleBinding](objects, "environment-pipelines").Subjects).To(ConsistOf(
			rbacv1.Subject{Kind: "ServiceAccount", Namespace: "shop-prod", Name: "own"}, rbacv1.Subject{Kind: "ServiceAccount", Namespace: "ci", Name: "other"}))
		Expect(fixture.All[*corev1.ServiceAccount](objects)).To(ConsistOf(HaveField("Name", "own")))
	})

	It("give an alias as an ExternalName Service", func() {
		Expect(fixture.Named[*corev1.Service](render(everyField), "database").Spec).To(Equal(corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "db.example.com"}))
	})

	It("open the firewall for the egress rules, and confine the pods to those, the cluster, its DNS and its API server", func() {
		objects := render(everyField)
		Expect(fixture.Named[*firewallv1.ClusterwideNetworkPolicy](objects, "environment-shop-prod")).To(And(HaveField("Namespace", "firewall"),
			HaveField("Spec.Egress", Equal([]firewallv1.EgressRule{{To: []networkingv1.IPBlock{{CIDR: "198.51.100.32/28"}}, Ports: []firewallv1.NetworkPolicyPort{
				{Protocol: new(corev1.ProtocolTCP), Port: 5432}, {Protocol: new(corev1.ProtocolUDP), Port: 8000, EndPort: new(int32(8080))},
			}}}))))
		Expect(yaml.Marshal(fixture.Named[*networkingv1.NetworkPolicy](objects, "environment-egress").Spec)).To(MatchYAML(`
podSelector: {}
policyTypes: [Egress]
egress:
- to: [{ipBlock: {cidr: 10.0.16.0/22}}, {namespaceSelector: {}}]
- to: [{ipBlock: {cidr: 169.254.20.10/32}}]
  ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]
- to: [{ipBlock: {cidr: 192.0.2.10/32}}, {ipBlock: {cidr: 240.0.0.0/8}}]
  ports: [{port: 443, protocol: TCP}]
- to: [{ipBlock: {cidr: 198.51.100.32/28}}]
  ports: [{port: 5432, protocol: TCP}, {port: 8000, endPort: 8080, protocol: UDP}]
`))
	})

	It("leave an orphaned namespace only its Pod Security level and its manager", func() {
		Expect(environments.Orphaned(render(everyField)[0]).ObjectMeta).To(Equal(metav1.ObjectMeta{Name: "shop-prod", Labels: map[string]string{
			"app.kubernetes.io/managed-by": "metal-environments", "pod-security.kubernetes.io/enforce": "restricted",
		}}))
	})
})
