package metallb_test

import (
	"net/netip"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestMetalLB(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "MetalLB")
}

var _ = Describe("MetalLB", func() {
	var values metallb.Values
	BeforeEach(func() {
		values = metallb.Values{NodeCIDR: netip.MustParsePrefix("10.0.0.0/22"), CABundle: []byte("ca"), WebhookCertificate: map[string][]byte{"tls.crt": {1}}}
	})
	controller := func() corev1.PodTemplateSpec {
		return fixture.Named[*appsv1.Deployment](metallb.Objects(values), "controller").Spec.Template
	}

	It("has BGPPeers converted by the controller, under the name in its certificate", func() {
		objects := metallb.Objects(values)
		webhook := fixture.Named[*apiextensionsv1.CustomResourceDefinition](objects, "bgppeers.metallb.io").Spec.Conversion.Webhook.ClientConfig
		Expect(webhook.CABundle).To(Equal(values.CABundle))
		Expect(webhook.Service.Name + "." + webhook.Service.Namespace + ".svc").To(Equal(metallb.WebhookHost))

		service := fixture.Named[*corev1.Service](objects, webhook.Service.Name).Spec
		Expect(labels.SelectorFromSet(service.Selector).Matches(labels.Set(controller().Labels))).To(BeTrue())
		Expect(controller().Spec.Containers[0].Ports).To(ContainElement(HaveField("ContainerPort", service.Ports[0].TargetPort.IntVal)))
	})

	It("gives each shoot its own CA, although the shoots share their CRDs", func() {
		first := metallb.Objects(values)
		metallb.Objects(metallb.Values{CABundle: []byte("other")})
		Expect(fixture.Named[*apiextensionsv1.CustomResourceDefinition](first, "bgppeers.metallb.io").Spec.Conversion.Webhook.ClientConfig.CABundle).To(
			Equal(values.CABundle))
	})

	It("restarts the controller with a new certificate", func() {
		before := controller().Annotations
		values.WebhookCertificate["tls.crt"] = []byte{2}
		Expect(controller().Annotations).NotTo(Equal(before))
	})

	It("lets the speakers talk BGP with the node network alone", func() {
		policy := fixture.Named[*networkingv1.NetworkPolicy](metallb.Objects(values), "allow-speaker").Spec
		bgp, nodes := HaveField("Ports", ConsistOf(HaveField("Port.IntVal", int32(179)))), ConsistOf(HaveField("IPBlock.CIDR", "10.0.0.0/22"))
		Expect(policy.Egress).To(ContainElement(And(bgp, HaveField("To", nodes))))
		Expect(policy.Ingress).To(ContainElement(And(bgp, HaveField("From", nodes))))
	})

	It("gives the speakers the key that the controller creates", func() {
		var name corev1.EnvVar
		Expect(controller().Spec.Containers[0].Env).To(ContainElement(HaveField("Name", "METALLB_ML_SECRET_NAME"), &name))
		Expect(fixture.Named[*appsv1.DaemonSet](metallb.Objects(values), "speaker").Spec.Template.Spec.Volumes[0].Secret.SecretName).To(Equal(name.Value))
	})
})
