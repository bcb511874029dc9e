package healthcheck_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

func inKubeSystem(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}
}

func runCilium(ctx context.Context, image string) {
	GinkgoHelper()
	labels := map[string]string{"k8s-app": "cilium"}
	createForSpec(ctx, &corev1.ConfigMap{ObjectMeta: inKubeSystem("cilium-config"), Data: map[string]string{"routing-mode": "native", "enable-bgp-control-plane": "true"}})
	createForSpec(ctx, &appsv1.DaemonSet{ObjectMeta: inKubeSystem("cilium"), Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "cilium-agent", Image: image}}}},
	}})
}

// configureBGP writes an object as metal-ccm does, for the nodes of one autonomous system.
func configureBGP(ctx context.Context, version, kind, asn string) {
	GinkgoHelper()
	plural := strings.Replace(strings.ToLower(kind)+"s", "policys", "policies", 1)
	Expect(client.IgnoreAlreadyExists(server.Create(ctx, &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".cilium.io"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "cilium.io", Scope: apiextensionsv1.ClusterScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: version, Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			}}},
		},
	}))).To(Succeed())
	config := &unstructured.Unstructured{}
	Expect(config.UnmarshalJSON([]byte(`{"apiVersion": "cilium.io/` + version + `", "kind": "` + kind + `", "metadata": {"name": "` + asn + `"},
		"spec": {"nodeSelector": {"matchExpressions": [{"key": "asn", "operator": "In", "values": ["` + asn + `"]}]}}}`))).To(Succeed())
	Eventually(ctx, server.Create).WithArguments(config, client.DryRunAll).Should(Succeed())
	createForSpec(ctx, config)
}

var _ = Describe("A Cilium shoot's health", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) {
		s = newShoot(ctx, "cilium")
		kube.Merge(ctx, server, theNode(), `{"metadata": {"labels": {"asn": "1"}}}`)
	})

	It("does not ask for MetalLB", func(ctx SpecContext) {
		s.expect(ctx, system, isTrue, "")
	})

	DescribeTable("names a node until a peering policy selects it, for the image", func(ctx SpecContext, image string) {
		runCilium(ctx, image)
		configureBGP(ctx, "v2alpha1", "CiliumBGPPeeringPolicy", "2")
		s.expect(ctx, system, isFalse, `no BGP configuration for node\(s\) node, so their pods cannot be reached.*log of cloud-controller-manager`)
		configureBGP(ctx, "v2alpha1", "CiliumBGPPeeringPolicy", "1")
		s.expect(ctx, system, isTrue, "")
	},
		Entry(nil, "quay.io/cilium/cilium:v1.17.14"),
		Entry(nil, "mirror.example.com:5000/cilium@sha256:"+strings.Repeat("1", 64)),
	)

	It("does not count the peering policies that Cilium 1.19 ignores", func(ctx SpecContext) {
		configureBGP(ctx, "v2alpha1", "CiliumBGPPeeringPolicy", "1")
		runCilium(ctx, "quay.io/cilium/cilium:v1.19.7@sha256:"+strings.Repeat("1", 64))
		s.expect(ctx, system, isFalse, "no BGP configuration.*a metal-ccm that writes CiliumBGPClusterConfigs")
		configureBGP(ctx, "v2", "CiliumBGPClusterConfig", "1")
		s.expect(ctx, system, isTrue, "")
	})

	It("gives metal-ccm time for a node that has just joined", func(ctx SpecContext) {
		runCilium(ctx, "quay.io/cilium/cilium:v1.17.14")
		s.expect(ctx, system, isFalse, "no BGP configuration")
		kube.SetStatus(ctx, server, theNode(), `{"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "`+time.Now().UTC().Format(time.RFC3339)+`"}]}`)
		s.expect(ctx, system, isTrue, "")
	})

	It("lets only a shoot with a tunnel turn BGP off", func(ctx SpecContext) {
		configure := func(data string) {
			kube.Merge(ctx, server, &corev1.ConfigMap{ObjectMeta: inKubeSystem("cilium-config")}, `{"data": `+data+`}`)
		}
		runCilium(ctx, "quay.io/cilium/cilium:v1.17.14")
		configure(`{"routing-mode": "tunnel"}`)
		s.expect(ctx, system, isFalse, "announce no load balancer")
		configure(`{"enable-bgp-control-plane": "false"}`)
		s.expect(ctx, system, isTrue, "")
		configure(`{"routing-mode": "native"}`)
		s.expect(ctx, system, isFalse, "neither a tunnel nor BGP")
	})
})
