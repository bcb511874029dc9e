package impact_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
)

var _ = Describe("The protection of local volumes", func() {
	const (
		key         = "metal.provider.extensions.gardener.cloud~1allow-wipe"
		onShoot     = annotate + key
		onPool      = pool + "/annotations/" + key
		yes         = " = 'true'"
		upgrade     = version + "1.35.4"
		renamed     = pool + "/name = renamed"
		anotherPool = "/spec/provider/workers/- = {name: other, minimum: 1, maximum: 1, machine: {type: c1-large-x86}}"

		waits         = "nodes with local volumes are protected and will wait for consent"
		probablyWaits = waits + ", unless the operator has turned that off"
		byShoot       = "nothing waits: the Shoot has consented to the loss of local volumes"
		byPool        = "nothing waits: the pool has consented to the loss of local volumes"
		releases      = "RELEASES any node that waits for consent and wipes its disks"
	)
	poolAfter := func(before, after edits) impact.Change {
		for _, change := range predict(before, after) {
			if change.Pool == "default" {
				return change
			}
		}
		Fail("the prediction lacks the pool")
		return impact.Change{}
	}

	DescribeTable("is named for", func(before, after edits, protection impact.Protection, note string) {
		Expect(poolAfter(before, after)).To(And(HaveField("Protection", protection), HaveField("Notes", ContainElement(note))))
	},
		Entry("a roll", nil, edits{upgrade}, impact.Waits, probablyWaits),
		Entry("a rotation", nil, edits{operation + "rotate-ca-start"}, impact.Waits, probablyWaits),
		Entry("a smaller maximum", nil, edits{pool + "/maximum = 2"}, impact.Waits, probablyWaits),
		Entry("hibernation", nil, edits{hibernated}, impact.Waits, probablyWaits),
		Entry("scheduled hibernation", nil, edits{nightly}, impact.Waits, probablyWaits),
		Entry("the surge of an in-place pool", append(edits{pool + "/maxSurge = 1"}, inPlace...), edits{upgrade}, impact.Waits, probablyWaits),
		Entry("a roll with the Shoot's consent", edits{onShoot + yes}, edits{upgrade}, impact.Waived, byShoot),
		Entry("a roll with the pool's consent", edits{onPool + yes}, edits{upgrade}, impact.Waived, byPool),
		Entry("a roll that brings its consent", nil, edits{upgrade, onPool + yes}, impact.Waived, byPool),
		Entry("a roll that withdraws the consent", edits{onShoot + yes}, edits{upgrade, onShoot}, impact.Waits, probablyWaits),
		Entry("a roll with another value", edits{onShoot + " = 'True'"}, edits{upgrade}, impact.Waits, probablyWaits),
		Entry("a roll with the Shoot's consent, which a pool cannot take back", edits{onShoot + yes, onPool + " = 'false'"}, edits{upgrade}, impact.Waived, byShoot),
		Entry("a removed pool", nil, edits{renamed}, impact.Waits, probablyWaits),
		Entry("a removed pool that had consented", edits{onPool + yes}, edits{renamed, onPool}, impact.Waived, byPool),
		Entry("a removed pool whose successor consents", nil, edits{renamed, onPool + yes}, impact.Waits, probablyWaits),
		Entry("a removed pool whose Shoot consents no more", edits{onShoot + yes}, edits{renamed, onShoot}, impact.Waits, probablyWaits),
	)

	It("is not named for the firewall, an update in place or a live one", func() {
		unprotected := HaveEach(And(HaveField("Protection", BeEmpty()), HaveField("Notes", Not(ContainElement(ContainSubstring("local volumes"))))))
		Expect(predict(inPlace, edits{upgrade, firewall + "/networks/- = dmz"})).To(unprotected)
		Expect(predict(nil, edits{pool + "/labels/a = b"})).To(unprotected)
	})

	It("holds a hibernation until all pools may go, and a roll only in its own pool", func() {
		Expect(poolAfter(edits{anotherPool, onPool + yes}, edits{hibernated}).Notes).To(HaveExactElements(byPool, HavePrefix("a hibernation still waits")))
		Expect(poolAfter(edits{anotherPool, onShoot + yes}, edits{hibernated}).Notes).To(HaveExactElements(byShoot))
		changes := predict(edits{anotherPool, onPool + yes}, edits{upgrade})
		Expect(changes[0].Notes).To(HaveExactElements(byPool))
		Expect(changes[1].Notes).To(HaveExactElements(probablyWaits))
	})

	DescribeTable("ends with a new consent:", func(before, after edits, verdict string, causes ...string) {
		changes := predict(before, after)
		expectVerdict(changes[0], verdict, causes)
		expectVerdict(changes[1], "changes nothing", nil)
	},
		Entry("the Shoot's", nil, edits{onShoot + yes}, "applies live; "+releases, "metadata.annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"),
		Entry("the pool's", nil, edits{onPool + yes}, "applies live; "+releases, "workers[0].annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"),
		Entry("a corrected value", edits{onPool + " = 'yes'"}, edits{onPool + yes}, "applies live; "+releases, "allow-wipe]"),
		Entry("one for a hibernation that may be held", edits{hibernated}, edits{onShoot + yes}, "applies live; "+releases, "allow-wipe]"),
		Entry("not the pool's under the Shoot's", edits{onShoot + yes}, edits{onPool + yes}, "applies live", "allow-wipe]"),
		Entry("not one that stays", edits{onShoot + yes}, nil, "changes nothing"),
		Entry("not one that is withdrawn", edits{onShoot + yes}, edits{onShoot}, "changes nothing"),
	)
})
