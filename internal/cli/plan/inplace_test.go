package plan_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const imageVersion = pool + "/machine/image/version = "

var inPlace = edits{pool + "/updateStrategy = AutoInPlaceUpdate", imageVersion + "'12.0'"}

var _ = Describe("The image version", func() {
	onVersion := HaveField("Field", "spec.provider.workers[0].machine.image.version")
	permissive := profile.With(
		"/spec/machineImages/0/versions/0/inPlaceUpdates = {supported: true, minVersionForUpdate: 12.0.20260601}",
		"/spec/machineImages/0/versions/- = {version: '13.0', inPlaceUpdates: {supported: true, minVersionForUpdate: '12.0'}}",
	)
	check := func(old fixture.Manifest, after ...string) validate.Result {
		_, checked := load(fixture.Stream(old), permissive, old.With(after...))
		return checked
	}

	DescribeTable("of a working in-place pool cannot change to", func(version string) {
		Expect(check(shoot.With(inPlace...), imageVersion+version).Findings).To(ConsistOf(And(onVersion, HaveField("Message", ContainSubstring("add a new pool")))))
	},
		Entry("a build", "12.0.20260901"),
		Entry("another release", "'13.0'"),
	)

	DescribeTable("of a frozen pool gives a warning, and does not block", func(after ...string) {
		checked := check(shoot.With(inPlace...).With(imageVersion+"12.0.20260601"), after...)
		Expect(checked.Findings).To(BeEmpty())
		Expect(checked.Warnings).To(ContainElement(And(onVersion, HaveField("Message", ContainSubstring("add a new pool")))))
	},
		Entry("an annotation", annotate+"a = b"),
		Entry("a Kubernetes update", version+"1.35.4"),
		Entry("a newer build", imageVersion+"12.0.20260901"),
		Entry("another release", imageVersion+"'13.0'"),
	)

	It("of a frozen pool stays when the manifest that once stood for its build is applied again", func() {
		manifest := shoot.With(inPlace...)
		stored := manifest.With(imageVersion + "12.0.20260601")
		expectVerdict(planOf(fixture.Stream(profile, stored), profile, manifest).Shoots[0].Changes[0], "changes nothing", nil)
	})

	It("of a frozen pool does not exempt a new pool", func() {
		Expect(check(shoot.With(inPlace...).With(imageVersion+"12.0.20260901"), pool+"/name = renamed").Findings).To(ConsistOf(onVersion))
	})

	It("of a rolling pool still stands for the newest build when the profile offers it for in-place pools", func() {
		expectVerdict(changesOf(nil, edits{imageVersion + "'12.0'"})[0], "changes nothing", nil)
	})

	It("of a rolling pool stays without a patch level if the profile offers it for all pools", func() {
		forAll := profile.With("/spec/machineImages/0/versions/2/inPlaceUpdates")
		old := shoot.With(imageVersion + "'12.0'")
		expectVerdict(planOf(fixture.Stream(forAll, old), forAll, old).Shoots[0].Changes[0], "changes nothing", nil)

		By("and when that version is opened to in-place pools later")
		expectVerdict(planOf(fixture.Stream(forAll, old), profile, old.With(pool+"/labels/a = b")).Shoots[0].Changes[0], "applies live", edits{"labels.a"})
	})
})
