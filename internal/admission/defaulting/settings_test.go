package defaulting_test

import (
	"encoding/json"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// create defaults the example Shoot without its networking, under the variables whose names end like the given ones.
func create(overrides string, edits ...string) (fixture.Manifest, []validation.Warning) {
	GinkgoHelper()
	var environment []string
	for _, override := range strings.Fields(overrides) {
		environment = append(environment, "DEFAULTER_"+override)
	}
	settings, err := defaulting.FromEnvironment(environment)
	Expect(err).NotTo(HaveOccurred())
	Expect(settings.Unknown).To(BeEmpty())

	shoot := &gardencorev1beta1.Shoot{}
	Expect(json.Unmarshal(fixture.Example("shoot.yaml", "Shoot").With("/spec/networking", "/spec/kubernetes/kubelet").With(edits...), shoot)).To(Succeed())
	Expect(apiserver.Default(shoot, nil, nil)).To(Succeed())
	warnings := settings.Apply(shoot, nil, nil)
	return fixture.Raw(shoot).Raw, warnings
}

var _ = Describe("The operator's overrides", func() {
	It("reach every default of a Calico shoot", func() {
		shoot, warnings := create("PODSCIDR=10.0.0.0/12 SERVICESCIDR=10.16.0.0/20 CALICOBACKEND=bird CALICOPOOLMODE=Always CALICOTYPHAENABLED=true CALICOKUBEPROXYENABLED=false")
		Expect(shoot.At("/spec/networking")).To(MatchYAML(`{type: calico, pods: 10.0.0.0/12, services: 10.16.0.0/20, ipFamilies: [IPv4], providerConfig: {
			apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig, backend: bird, ipv4: {mode: Always}, typha: {enabled: true}}}`))
		Expect(warnings).To(ContainElement(HaveField("Field", "spec.kubernetes.kubeProxy.enabled")))
	})

	It("reach every default of a Cilium shoot", func() {
		shoot, warnings := create("NETWORKTYPE=cilium CILIUMHUBBLEENABLED=false CILIUMTUNNEL=geneve CILIUMDEVICES=eth0,eth1 CILIUMDIRECTROUTINGDEVICE=eth0 " +
			"CILIUMBGPCONTROLPLANE=false CILIUMIPV4NATIVEROUTINGCIDRENABLED=false CILIUMLOADBALANCINGMODE=snat CILIUMMTU=9000 CILIUMKUBEPROXYENABLED=true")
		Expect(shoot.At("/spec/networking/providerConfig")).To(MatchYAML(`{apiVersion: cilium.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig,
			hubble: {enabled: false}, tunnel: geneve, devices: [eth0, eth1], directRoutingDevice: eth0, bgpControlPlane: {enabled: false},
			ipv4NativeRoutingCIDREnabled: false, loadBalancingMode: snat, mtu: 9000}`))
		Expect(warnings).NotTo(ContainElement(HaveField("Field", "spec.kubernetes.kubeProxy.enabled")))
	})

	DescribeTable("give pods and a mask that fit each other:", func(overrides string, edits []string, maxPods, mask string) {
		shoot, _ := create(overrides, edits...)
		Expect(shoot.At("/spec/kubernetes/kubelet/maxPods")).To(Equal(maxPods))
		Expect(shoot.At("/spec/kubernetes/kubeControllerManager/nodeCIDRMaskSize")).To(Equal(mask))
	},
		Entry("empty values", "MAXPODS= NODECIDRMASKSIZE=", nil, "250", "23"),
		Entry("more pods than a /24 holds", "MAXPODS=500", nil, "500", "23"),
		Entry("more pods than a /23 holds", "MAXPODS=1000", nil, "1000", "22"),
		Entry("Gardener's own mask", "NODECIDRMASKSIZE=24", nil, "250", "24"),
		Entry("a narrow mask", "MAXPODS=60 NODECIDRMASKSIZE=26", nil, "60", "26"),
		Entry("a narrow mask, and a pool that needs more", "MAXPODS=60 NODECIDRMASKSIZE=26", []string{fixture.Pool + "/kubernetes/kubelet/maxPods = 100"}, "null", "24"),
	)

	It("are all named if they cannot be used", func() {
		bad := []string{
			"MAXPODS=many", "NODECIDRMASKSIZE=33", "NETWORKTYPE=Calico!", "PODSCIDR=10.0.0.1/8", "SERVICESCIDR=fd00::/64", "CALICOBACKEND=brid", "CALICOPOOLMODE=never",
			"CALICOTYPHAENABLED=yes", "CALICOKUBEPROXYENABLED=2", "CILIUMHUBBLEENABLED=on", "CILIUMTUNNEL=gre", "CILIUMDEVICES=[lan+ lo]", "CILIUMDIRECTROUTINGDEVICE=a,b",
			"CILIUMBGPCONTROLPLANE=x", "CILIUMIPV4NATIVEROUTINGCIDRENABLED=x", "CILIUMLOADBALANCINGMODE=x", "CILIUMMTU=-1", "CILIUMKUBEPROXYENABLED=x",
		}
		var environment []string
		for _, override := range bad {
			environment = append(environment, "DEFAULTER_"+override)
		}
		_, err := defaulting.FromEnvironment(environment)
		for _, variable := range environment {
			name, _, _ := strings.Cut(variable, "=")
			Expect(err).To(MatchError(ContainSubstring(name + ": ")))
		}
	})

	DescribeTable("must not contradict each other:", func(variable, message string) {
		Expect(defaulting.FromEnvironment([]string{variable})).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("a mask too small for the pods", "DEFAULTER_NODECIDRMASKSIZE=25", "addresses for 126 pods"),
		Entry("overlapping ranges", "DEFAULTER_PODSCIDR=10.0.0.0/8", "overlaps"),
	)

	It("may include obsolete ones", func() {
		Expect(defaulting.FromEnvironment([]string{"DEFAULTER_CILIUMPSPENABLED=true", "HOME=/"})).To(HaveField("Unknown", ConsistOf("DEFAULTER_CILIUMPSPENABLED")))
	})
})
