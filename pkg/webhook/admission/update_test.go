package admission_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("An update of a Shoot", func() {
	DescribeTable("is warned of each pool and firewall that loses disks:", func(subjects []string, edits ...string) {
		stored := storedShoot("Succeeded", "/spec/provider/workers/- = {name: kept, minimum: 2, maximum: 2, updateStrategy: AutoInPlaceUpdate, machine: {type: c1-medium-x86}}")
		_, warnings := apply(stored.With(edits...), stored)
		var warned []string
		for _, warning := range warnings {
			if subject, text, _ := strings.Cut(warning, ": "); strings.Contains(text, "; caused by ") {
				warned = append(warned, subject)
			}
		}
		Expect(warned).To(ConsistOf(subjects))
	},
		Entry("no label", nil, fixture.Pool+"/labels/a = b", fixture.Firewall+"/replicas = 2"),
		Entry("a minor version, except in place", []string{"pool default", "pool large"}, "/spec/kubernetes/version = 1.35.4"),
		Entry("a surge in place", []string{"pool default", "pool large", "pool kept"}, "/spec/kubernetes/version = 1.35.4", "/spec/provider/workers/2/maxSurge = 1"),
		Entry("no minor version under the pin", nil, "/spec/kubernetes/version = 1.35.4", "/metadata/annotations/cluster.metal-stack.io~1keep-worker-hash = ''"),
		Entry("a removed pool", []string{"pool large"}, "/spec/provider/workers/1"),
		Entry("hibernation", []string{"pool default", "pool large", "pool kept"}, "/spec/hibernation/enabled = true"),
		Entry("an annotation alone", []string{"pool large"}, "/metadata/annotations/gardener.cloud~1operation = rollout-workers=large"),
		Entry("a recreated firewall", []string{"firewall"}, fixture.Firewall+"/networks/- = dmz", fixture.Firewall+"/updateStrategy = Recreate"),
	)

	It("is warned of a roll once, with its cause and the protection", func() {
		stored := storedShoot("Succeeded")
		stored, warnings := apply(stored.With(fixture.Pool+"/machine/type = c1-large-x86"), stored)
		Expect(warnings).To(ConsistOf(
			"pool default: REPLACES 2 to 3 machines and wipes their disks; needs 2 to 3 spare servers of size c1-large-x86; caused by spec.provider.workers[0].machine.type; " +
				"nodes with local volumes are protected and will wait for consent, unless the operator has turned that off"))
		_, warnings = apply(stored.With("/metadata/labels/a = b"), stored)
		Expect(warnings).To(BeEmpty())
	})

	It("is warned of a consent when it is given, and later warnings name it", func() {
		stored := storedShoot("Succeeded")
		edit := func(edit string) (warnings []string) {
			stored, warnings = apply(stored.With(edit), stored)
			return warnings
		}
		released := func(name, owner string) string {
			return "pool " + name + ": applies live; RELEASES any node that waits for consent and wipes its disks; caused by " +
				owner + ".annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"
		}
		Expect(edit(poolConsent + given)).To(And(ContainElement(released("default", "spec.provider.workers[0]")), Not(ContainElement(HavePrefix("pool large")))))
		Expect(edit("/spec/kubernetes/version = 1.35.4")).To(ContainElements(
			MatchRegexp("^pool default: REPLACES.*; nothing waits: the pool has consented"), MatchRegexp("^pool large: REPLACES.*will wait for consent")))
		Expect(edit(shootConsent + given)).To(ContainElement(released("large", "metadata")))
		Expect(edit(shootConsent)).NotTo(ContainElement(HavePrefix("pool ")))
	})
})
