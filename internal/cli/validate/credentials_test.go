package validate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("The limits of credentials", func() {
	const networks = "spec.provider.infrastructureConfig.firewall.networks"
	limited := fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, metadata: {name: key, namespace: garden},
  stringData: {metalAPIHMac: key, allowedNetworkIDs: mpls}}`)
	bound := binding.With("/credentialsRef = {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: key, namespace: garden}")

	It("refuse a Shoot whose binding and secret are among the inputs", func() {
		Expect(fields(check(profile, shoot, bound, limited).Findings)).To(ConsistOf(networks + "[0]"))
		Expect(fields(check(profile, shoot.With("/metadata/namespace"), bound, limited).Findings)).To(ConsistOf(networks + "[0]"))
		Expect(check(profile, shoot, bound).Findings).To(BeEmpty())
		Expect(check(profile, shoot.With("/metadata/namespace = garden-other"), bound, limited).Findings).To(BeEmpty())
	})

	It("name a fault where it is written", func() {
		Expect(fields(check(limited.With("/stringData/allowedProjectIds = a")).Findings)).To(ConsistOf("stringData[allowedProjectIds]"))
	})

	It("refuse an edit only for what it adds, or if it moves to them", func() {
		old := manifests{profile, shoot, bound, limited}
		_, result := load(old, shoot.With(fixture.Pool+"/maximum = 9"))
		Expect(result.Findings).To(BeEmpty())
		Expect(fields(result.Warnings)).To(ContainElement(networks + "[0]"))

		_, result = load(old, shoot.With(fixture.Firewall+"/networks/- = dmz"))
		Expect(fields(result.Findings)).To(ConsistOf(networks + "[1]"))

		_, result = load(manifests{profile, shoot.With("/spec/credentialsBindingName = earlier"), bound, limited}, shoot)
		Expect(fields(result.Findings)).To(ConsistOf(networks + "[0]"))
	})

	It("name the old Shoots that a tighter limit leaves beyond it", func() {
		_, result := load(manifests{profile, shoot, bound, limited.With("/stringData/allowedNetworkIDs")}, limited)
		Expect(result.Findings).To(BeEmpty())
		Expect(result.Warnings).To(ConsistOf(And(HaveField("Name", "demo"), HaveField("Message", HavePrefix("is kept, although")))))
	})
})
