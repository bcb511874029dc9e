package defaulting_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	maxPods       = "/spec/kubernetes/kubelet/maxPods"
	mask          = "/spec/kubernetes/kubeControllerManager/nodeCIDRMaskSize"
	imageVersion  = fixture.Pool + "/machine/image/version"
	kubeProxy     = "/spec/kubernetes/kubeProxy/enabled"
	networkConfig = "/spec/networking/providerConfig"

	calicoType = "apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig"
	ciliumType = "apiVersion: cilium.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig"
	// ciliumHosts are Cilium's defaults that hold however it routes.
	ciliumHosts = ciliumType + ", hubble: {enabled: true}, devices: [lan+, lo], directRoutingDevice: lo, bgpControlPlane: {enabled: true}, mtu: 1440"
)

var exampleShoot, profile = fakegarden.Shoot(), fakegarden.Profile()

// defaulted returns a Shoot with all defaults, and their warnings. stored is nil for a new Shoot.
func defaulted(m, profile, stored fixture.Manifest) (fixture.Manifest, []validation.Warning) {
	shoot, warnings := fakegarden.Defaulted(m, profile, fakegarden.Decode[gardencorev1beta1.Shoot](stored))
	return fixture.Raw(shoot.Shoot).Raw, warnings
}

func warnOf(field string) OmegaMatcher {
	return ContainElement(HaveField("Field", HaveSuffix(field)))
}

var _ = Describe("A new Shoot", func() {
	It("gets no networking without workers", func() {
		created, _ := defaulted(fakegarden.WorkerlessShoot(), profile, nil)
		Expect(created.At("/spec/networking")).To(MatchYAML("{ipFamilies: [IPv4]}"))
	})

	DescribeTable("gets a firewall's image and size where they are missing:", func(given, wanted string) {
		created, _ := defaulted(exampleShoot.With(fixture.Firewall+" = "+given), profile, nil)
		Expect(created.At(fixture.Firewall)).To(MatchYAML(wanted))
	},
		Entry("no firewall", "null", "{image: firewall-ubuntu-3.0.20260901, size: n1-medium-x86}"),
		Entry("an empty image and a null size", `{image: "", size: null}`, "{image: firewall-ubuntu-3.0.20260901, size: n1-medium-x86}"),
		Entry("beside nulls and unknown fields", "{size: own, rateLimits: null, later: {a: null}}", "{image: firewall-ubuntu-3.0.20260901, size: own, rateLimits: null, later: {a: null}}"),
		Entry("not in a firewall that is no object", "[a]", "[a]"),
		Entry("not in place of a value of the wrong type", "{image: 1, size: false}", "{image: 1, size: false}"),
	)

	DescribeTable("gets pods and a mask:", func(edits []string, wantedPods, wantedMask string, warned bool) {
		created, warnings := defaulted(exampleShoot.With(edits...), profile, nil)
		Expect([]string{created.At(maxPods), created.At(mask)}).To(Equal([]string{wantedPods, wantedMask}))
		Expect(warnOf("nodeCIDRMaskSize").Match(warnings)).To(Equal(warned))
	},
		Entry("with neither", nil, "250", "23", true),
		Entry("with Gardener's mask", []string{mask + " = 24"}, "250", "23", true),
		Entry("with a wide mask", []string{mask + " = 22"}, "250", "22", false),
		Entry("with a mask too small for 250", []string{mask + " = 25"}, "null", "25", false),
		Entry("with its own maxPods", []string{maxPods + " = 110"}, "110", "24", false),
		Entry("with a pod range too small for a /23 on every node", []string{"/spec/networking/pods = 10.240.0.0/21"}, "null", "24", false),
	)

	DescribeTable("keeps its own network settings, and gets the defaults that suit them:", func(networkType, given, wanted string) {
		created, _ := defaulted(exampleShoot.With("/spec/networking/type = "+networkType, networkConfig+" = "+given), profile, nil)
		Expect(created.At(networkConfig)).To(MatchYAML(wanted))
	},
		Entry("Calico with one field", "calico", "{typha: {enabled: true}, later: [1]}", "{"+calicoType+", backend: none, ipv4: {mode: Never}, typha: {enabled: true}, later: [1]}"),
		Entry("Calico with another backend", "calico", "{backend: vxlan}", "{"+calicoType+", backend: vxlan, typha: {enabled: false}}"),
		Entry("Calico with an overlay", "calico", "{overlay: {enabled: true}}", "{"+calicoType+", overlay: {enabled: true}, typha: {enabled: false}}"),
		Entry("Calico with a VXLAN pool", "calico", "{ipv4: {pool: vxlan}}", "{"+calicoType+", ipv4: {pool: vxlan}, typha: {enabled: false}}"),
		Entry("Cilium with none", "cilium", "null", "{"+ciliumHosts+", tunnel: disabled, ipv4NativeRoutingCIDREnabled: true, loadBalancingMode: dsr}"),
		Entry("Cilium with a tunnel", "cilium", "{tunnel: vxlan}", "{"+ciliumHosts+", tunnel: vxlan}"),
		Entry("a configuration that is no object", "calico", "[a]", "[a]"),
	)

	It("keeps kube-proxy beside Cilium, with one warning", func() {
		cilium := exampleShoot.With("/spec/networking/type = cilium")
		created, warnings := defaulted(cilium, profile, nil)
		Expect(created.At(kubeProxy)).To(Equal("true"))
		Expect(warnings).To(warnOf("kubeProxy.enabled"))

		for _, unwarned := range [][2]fixture.Manifest{{exampleShoot, nil}, {cilium.With(kubeProxy + " = false"), nil}, {created.With(fixture.Pool + "/maximum = 4"), created}} {
			_, warnings = defaulted(unwarned[0], profile, unwarned[1])
			Expect(warnings).NotTo(warnOf("kubeProxy.enabled"))
		}
	})
})

var _ = Describe("An update", func() {
	It("may repeat the mask that was replaced at creation, but gets no help to choose another", func() {
		stored, _ := defaulted(exampleShoot.With(mask+" = 24"), profile, nil)
		updated, warnings := defaulted(stored.With(mask+" = 24"), profile, stored)
		Expect(updated.At(mask)).To(Equal("23"))
		Expect(warnings).To(warnOf("nodeCIDRMaskSize"))

		updated, _ = defaulted(stored.With(mask+" = 22"), profile, stored)
		Expect(updated.At(mask)).To(Equal("22"))
	})

	DescribeTable("gives a running shoot no new default:", func(edits ...string) {
		shoot := fakegarden.Decode[gardencorev1beta1.Shoot](exampleShoot.With(edits...))
		Expect(apiserver.Default(shoot, nil, &fakegarden.StoredProfile(profile).Spec)).To(Succeed())
		stored := fixture.Manifest(fixture.Raw(shoot).Raw)
		scaled := stored.With(fixture.Pool + "/maximum = 4")
		updated, _ := defaulted(scaled, profile, stored)
		Expect(updated.At("/spec")).To(MatchJSON(scaled.At("/spec")))
	},
		Entry("one without maxPods or a network configuration"),
		Entry("one with 250 pods in a /24, and a network configuration without its kind", maxPods+" = 250", mask+" = 24", networkConfig+" = {backend: none}"),
	)

	It("keeps the image version of a working in-place pool in a maintenance", func() {
		stored, _ := fakegarden.Defaulted(exampleShoot.With(fixture.Pool+"/updateStrategy = AutoInPlaceUpdate", imageVersion+" = '12.0'"), profile, nil)
		maintained := stored.DeepCopy()
		for _, pool := range maintained.Spec.Provider.Workers {
			pool.Machine.Image.Version = new("12.0.20260901")
		}
		defaulting.KeepInPlaceImages(maintained, stored.Shoot, stored.Profile)
		Expect(maintained.Spec.Provider.Workers).To(HaveExactElements(
			HaveField("Machine.Image.Version", HaveValue(Equal("12.0"))), HaveField("Machine.Image.Version", HaveValue(Equal("12.0.20260901")))))
	})
})
