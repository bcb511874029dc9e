package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	shootConsent = "/metadata/annotations/metal.provider.extensions.gardener.cloud~1allow-wipe"
	poolConsent  = fixture.Pool + "/annotations/metal.provider.extensions.gardener.cloud~1allow-wipe"
	given        = " = 'true'"
)

var _ = Describe("A consent to wiping", func() {
	It("is warned of when it is given, and named by later warnings", func(ctx SpecContext) {
		shoot := renamed(exampleShoot)
		owner.eventuallyCreate(ctx, shoot)
		released := func(name, owner string) string {
			return "pool " + name + ": applies live; RELEASES any node that waits for consent and wipes its disks; caused by " +
				owner + ".annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"
		}
		Expect(owner.edit(ctx, shoot, poolConsent+given).warnings).To(And(ContainElement(released("default", pool)), Not(ContainElement(HavePrefix("pool large")))))
		Expect(owner.edit(ctx, shoot, "/spec/kubernetes/version = 1.35.4").warnings).To(ContainElements(
			MatchRegexp("^pool default: REPLACES.*; nothing waits: the pool has consented"), MatchRegexp("^pool large: REPLACES.*will wait for consent")))
		Expect(owner.edit(ctx, shoot, shootConsent+given).warnings).To(ContainElement(released("large", "metadata")))
		Expect(owner.edit(ctx, shoot, shootConsent).warnings).NotTo(ContainElement(HavePrefix("pool ")))
	})

	DescribeTable("is checked by admission and validate for its value:", func(ctx SpecContext, value string, fields ...string) {
		shoot := renamed(exampleShoot).With(shootConsent+" = "+value, poolConsent+" = "+value, maxPods+" = 110")
		reply := owner.try(ctx, shoot)
		Expect(reply.err).To(Succeed())
		var warned []string
		for _, warning := range validateManifests(ctx, profile, shoot).Warnings {
			Expect(reply.warnings).To(ContainElement(warning.Field + ": " + warning.Message))
			warned = append(warned, warning.Field)
		}
		Expect(warned).To(ConsistOf(fields))
	},
		Entry("true", "'true'"),
		Entry("false", "'false'"),
		Entry("another spelling", "'True'",
			"metadata.annotations[metal.provider.extensions.gardener.cloud/allow-wipe]", pool+".annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"),
		Entry("nothing", "''",
			"metadata.annotations[metal.provider.extensions.gardener.cloud/allow-wipe]", pool+".annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"),
	)
})
