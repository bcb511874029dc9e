package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	maxPods       = "/spec/kubernetes/kubelet/maxPods"
	mask          = "/spec/kubernetes/kubeControllerManager/nodeCIDRMaskSize"
	networkConfig = "/spec/networking/providerConfig"

	calicoType = "apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig"
)

// sparse leaves out all that has a default.
var sparse = []string{fixture.Firewall + "/image", fixture.Firewall + "/size", "/spec/networking"}

func warnOf(field string) OmegaMatcher {
	return ContainElement(ContainSubstring(field + ": "))
}

var _ = Describe("A new Shoot", func() {
	It("gets the defaults and the operator's override, and keeps the rest as it is written", func(ctx SpecContext) {
		written := exampleShoot.With(sparse...).With(fixture.Firewall+"/rateLimits = null", fixture.Firewall+"/firewallHealthTimeout = 90m", fixture.Firewall+"/logAcceptedConnections = false")
		reply := owner.try(ctx, written)
		created := reply.accepted()
		Expect([]string{created.At(maxPods), created.At(mask)}).To(Equal([]string{"250", "23"}))
		Expect(reply.warnings).To(warnOf("nodeCIDRMaskSize"))
		Expect(created.At(fixture.Infrastructure)).To(MatchJSON(
			written.With(fixture.Firewall+"/image = firewall-ubuntu-3.0.20260901", fixture.Firewall+"/size = n1-medium-x86").At(fixture.Infrastructure)))
		Expect(created.At(fixture.ControlPlane)).To(MatchJSON(written.At(fixture.ControlPlane)))
		Expect(created.At("/spec/networking")).To(MatchYAML(`{type: calico, pods: 10.240.0.0/13, services: 10.252.0.0/18, ipFamilies: [IPv4],
  providerConfig: {` + calicoType + `, backend: none, ipv4: {mode: Never}, typha: {enabled: false}}}`))
	})
})

var _ = Describe("An update", func() {
	It("that repeats the first manifest changes nothing, although the profile has newer defaults", func(ctx SpecContext) {
		own := renamed(profile)
		owner.eventuallyCreate(ctx, own)
		written := shootOn(own).With(sparse...).With(networkConfig + " = {typha: {enabled: true}}")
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
})
