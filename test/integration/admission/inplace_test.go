package admission_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("In-place pools", Ordered, ContinueOnFailure, func() {
	const (
		inPlace      = fixture.Pool + "/updateStrategy = AutoInPlaceUpdate"
		version      = poolMachine + "/image/version"
		versionField = pool + ".machine.image.version"
		mark         = "/inPlaceUpdates = {supported: true, minVersionForUpdate: 12.0.20260601}"
	)
	withInPlaceBuilds := renamed(profile).With("/spec/machineImages/0/versions/0"+mark, "/spec/machineImages/0/versions/1"+mark)
	BeforeAll(func(ctx SpecContext) {
		Expect(owner.eventuallyCreate(ctx, withInPlaceBuilds).warnings).To(ContainElement(HavePrefix("spec.machineImages[0].versions[0].inPlaceUpdates.supported")))
	})

	It("get a version that works by default, which rolling pools do not get even by its name", func(ctx SpecContext) {
		Expect(machineOf(owner.try(ctx, exampleShoot.With(inPlace, poolMachine+"/image")).accepted())).To(Equal("amd64 debian 12.0"))
		Expect(machineOf(owner.try(ctx, exampleShoot.With(version+" = '12.0'")).accepted())).To(Equal("amd64 debian 12.0.20260901"))
	})

	It("keep a version that works, and let the rest of a maintenance pass", func(ctx SpecContext) {
		shoot := shootOn(withInPlaceBuilds).With(inPlace, version+" = '12.0'",
			"/spec/provider/workers/- = {name: rolling, minimum: 1, maximum: 1, machine: {type: c1-medium-x86, image: {name: debian, version: 12.0.20260601}}}")
		owner.eventuallyCreate(ctx, shoot)
		Expect(owner.edit(ctx, shoot, version+" = 12.0.20260901").refusedFields()).To(ConsistOf(versionField))

		maintained := owner.maintain(ctx, shoot)
		Expect(maintained.At("/status/lastMaintenance/state")).To(Equal(`"Succeeded"`))
		Expect(fakegarden.Decode[gardencorev1beta1.Shoot](maintained).Spec.Provider.Workers).To(HaveExactElements(
			HaveField("Machine.Image.Version", HaveValue(Equal("12.0"))),
			HaveField("Name", "large"),
			HaveField("Machine.Image.Version", HaveValue(Equal("12.0.20260901"))),
		))
	})
})
