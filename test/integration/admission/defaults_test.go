package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	maxPods       = "/spec/kubernetes/kubelet/maxPods"
	mask          = "/spec/kubernetes/kubeControllerManager/nodeCIDRMaskSize"
	kubeProxy     = "/spec/kubernetes/kubeProxy/enabled"
	networkConfig = "/spec/networking/providerConfig"

	calicoType = "apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig"
	ciliumType = "apiVersion: cilium.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig"
	// ciliumHosts are Cilium's defaults that hold however it routes.
	ciliumHosts = ciliumType + ", hubble: {enabled: true}, devices: [lan+, lo], directRoutingDevice: lo, bgpControlPlane: {enabled: true}, mtu: 1440"
)

// sparse leaves out all that has a default.
var sparse = []string{fixture.Firewall + "/image", fixture.Firewall + "/size", "/spec/networking"}

func warnOf(field string) OmegaMatcher {
	return ContainElement(ContainSubstring(field + ": "))
}

var _ = Describe("A new Shoot", func() {
	It("gets the defaults and the operator's override, and keeps the rest as it is written", func(ctx SpecContext) {
		written := exampleShoot.With(sparse...).With(fixture.Firewall+"/rateLimits = null", fixture.Firewall+"/firewallHealthTimeout = 90m", fixture.Firewall+"/logAcceptedConnections = false")
		created := owner.try(ctx, written).accepted()
		Expect(created.At(fixture.Infrastructure)).To(MatchJSON(
			written.With(fixture.Firewall+"/image = firewall-ubuntu-3.0.20260901", fixture.Firewall+"/size = n1-medium-x86").At(fixture.Infrastructure)))
		Expect(created.At(fixture.ControlPlane)).To(MatchJSON(written.At(fixture.ControlPlane)))
		Expect(created.At("/spec/networking")).To(MatchYAML(`{type: calico, pods: 10.240.0.0/13, services: 10.252.0.0/18, ipFamilies: [IPv4],
  providerConfig: {` + calicoType + `, backend: none, ipv4: {mode: Never}, typha: {enabled: false}}}`))
	})

	It("gets no networking without workers", func(ctx SpecContext) {
		Expect(owner.try(ctx, exampleShoot.With(workerless...)).accepted().At("/spec/networking")).To(MatchYAML("{ipFamilies: [IPv4]}"))
	})

	DescribeTable("gets pods and a mask:", func(ctx SpecContext, edits []string, wantedPods, wantedMask string, warned bool) {
		reply := owner.try(ctx, exampleShoot.With(edits...))
		Expect([]string{reply.accepted().At(maxPods), reply.At(mask)}).To(Equal([]string{wantedPods, wantedMask}))
		Expect(warnOf("nodeCIDRMaskSize").Match(reply.warnings)).To(Equal(warned))
	},
		Entry("with neither", nil, "250", "23", true),
		Entry("with Gardener's mask", []string{mask + " = 24"}, "250", "23", true),
		Entry("with a wide mask", []string{mask + " = 22"}, "250", "22", false),
		Entry("with a mask too small for 250", []string{mask + " = 25"}, "null", "25", false),
		Entry("with its own maxPods", []string{maxPods + " = 110"}, "110", "24", false),
		Entry("with a pod range too small for a /23 on every node", []string{"/spec/networking/pods = 10.240.0.0/21"}, "null", "24", false),
	)

	DescribeTable("keeps its own network settings, and gets the defaults that suit them:", func(ctx SpecContext, networkType, given, wanted string) {
		created := owner.try(ctx, exampleShoot.With("/spec/networking/type = "+networkType, networkConfig+" = "+given)).accepted()
		Expect(created.At(networkConfig)).To(MatchYAML(wanted))
	},
		Entry("Calico with one field", "calico", "{typha: {enabled: true}, later: [1]}", "{"+calicoType+", backend: none, ipv4: {mode: Never}, typha: {enabled: true}, later: [1]}"),
		Entry("Calico with another backend", "calico", "{backend: vxlan}", "{"+calicoType+", backend: vxlan, typha: {enabled: false}}"),
		Entry("Calico with an overlay", "calico", "{overlay: {enabled: true}}", "{"+calicoType+", overlay: {enabled: true}, typha: {enabled: false}}"),
		Entry("Calico with a VXLAN pool", "calico", "{ipv4: {pool: vxlan}}", "{"+calicoType+", ipv4: {pool: vxlan}, typha: {enabled: false}}"),
		Entry("Cilium with none", "cilium", "null", "{"+ciliumHosts+", tunnel: disabled, ipv4NativeRoutingCIDREnabled: true, loadBalancingMode: dsr}"),
		Entry("Cilium with a tunnel", "cilium", "{tunnel: vxlan}", "{"+ciliumHosts+", tunnel: vxlan}"),
	)

	It("keeps kube-proxy beside Cilium, with one warning", func(ctx SpecContext) {
		cilium := renamed(exampleShoot).With("/spec/networking/type = cilium")
		Expect(owner.try(ctx, exampleShoot).warnings).NotTo(warnOf("kubeProxy.enabled"))
		Expect(owner.try(ctx, cilium.With(kubeProxy+" = false")).warnings).NotTo(warnOf("kubeProxy.enabled"))

		created := owner.eventuallyCreate(ctx, cilium)
		Expect(created.At(kubeProxy)).To(Equal("true"))
		Expect(created.warnings).To(warnOf("kubeProxy.enabled"))
		Expect(owner.edit(ctx, cilium, fixture.Pool+"/maximum = 4").warnings).NotTo(warnOf("kubeProxy.enabled"))
	})
})

var _ = Describe("An update", func() {
	It("that repeats the first manifest changes nothing, although the profile has newer defaults", func(ctx SpecContext) {
		own := renamed(profile)
		owner.eventuallyCreate(ctx, own)
		written := shootOn(own).With(sparse...).With(networkConfig+" = {typha: {enabled: true}}", `/spec/maintenance/timeWindow = {begin: 010000+0000, end: 020000+0000}`)
		created := owner.eventuallyCreate(ctx, written)

		owner.edit(ctx, own, fixture.Installation+"/firewallImages/- = firewall-ubuntu-3.1.0", fixture.Installation+"/partitions/partition-a/firewallTypes/0 = new").accepted()
		Eventually(func() string { return owner.try(ctx, renamed(written)).At(fixture.Firewall + "/size") }).Should(Equal(`"new"`))

		for _, again := range []fixture.Manifest{written, written.With("/spec/networking")} {
			replaced := owner.replace(ctx, again).accepted()
			for _, part := range []string{"/spec/provider", "/spec/networking", maxPods, mask} {
				Expect(replaced.At(part)).To(MatchJSON(created.At(part)))
			}
		}
	})

	It("may repeat the mask that was replaced at creation, but not choose another", func(ctx SpecContext) {
		shoot := renamed(exampleShoot).With(mask + " = 24")
		owner.eventuallyCreate(ctx, shoot)
		again := owner.edit(ctx, shoot, mask+" = 24")
		Expect(again.accepted().At(mask)).To(Equal("23"))
		Expect(again.warnings).To(warnOf("nodeCIDRMaskSize"))
		Expect(owner.edit(ctx, shoot, mask+" = 22").err).To(MatchError(ContainSubstring("immutable")))
	})

	DescribeTable("gives a running shoot no new default:", func(ctx SpecContext, edits ...string) {
		shoot := renamed(exampleShoot).With(edits...)
		stored := unchecked.eventuallyCreate(ctx, shoot)
		updated := owner.edit(ctx, shoot, fixture.Pool+"/maximum = 4").accepted()
		Expect(updated.At("/spec")).To(MatchJSON(stored.With(fixture.Pool + "/maximum = 4").At("/spec")))
	},
		Entry("one without maxPods or a network configuration"),
		Entry("one with 250 pods in a /24, and a network configuration without its kind", maxPods+" = 250", mask+" = 24", networkConfig+" = {backend: none}"),
	)
})
