package validation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("An in-place pool", func() {
	const (
		version      = fixture.Pool + "/machine/image/version = "
		versionField = pool + ".machine.image.version"
		mark         = "/inPlaceUpdates = {supported: true, minVersionForUpdate: 12.0.20260601}"
	)
	withInPlaceBuilds := profile.With("/spec/machineImages/0/versions/0"+mark, "/spec/machineImages/0/versions/1"+mark)
	shoot := exampleShoot.With(fixture.Pool+"/updateStrategy = AutoInPlaceUpdate", version+"'12.0'")

	It("is refused on a build, but blocks no edit if it has one already", func() {
		frozen := shoot.With(version + "12.0.20260601")
		expectRefused(checkNew(frozen, withInPlaceBuilds), []string{versionField})
		for _, edit := range []string{"/metadata/labels/a = b", version + "12.0.20260901"} {
			report := checkEdit(frozen, withInPlaceBuilds, edit)
			expectRefused(report, nil)
			Expect(warnedFields(report)).To(ConsistOf(versionField))
		}
	})

	It("gets a warning for a surge, which would replace machines", func() {
		Expect(checkNew(shoot, profile)).To(BeZero())
		Expect(warnedFields(checkNew(shoot.With(fixture.Pool+"/maxSurge = 10%"), profile))).To(ConsistOf(pool + ".maxSurge"))
	})
})
