package cloudprofile_test

import (
	"encoding/json"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	maintenancehelper "github.com/gardener/gardener/pkg/controllermanager/controller/shoot/maintenance/helper"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	. "github.com/onsi/gomega/gstruct"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Gardener's maintenance", func() {
	// nextVersion is empty if the pool stays as it is.
	nextVersion := func(name, version string, expired bool) (string, error) {
		offered := generate().MachineImages
		image := offered[slices.IndexFunc(offered, func(image gardencorev1beta1.MachineImage) bool { return image.Name == name })]
		Expect(image.UpdateStrategy).NotTo(BeNil())
		return maintenancehelper.DetermineMachineImageVersion(&gardencorev1beta1.ShootMachineImage{Name: name, Version: &version}, &image, expired)
	}

	BeforeEach(func() {
		for _, id := range []string{"debian-12.0.20260601", "debian-13.0.20261201", "ubuntu-24.04.20260601", "ubuntu-24.04.20260901", "ubuntu-24.10.20261101"} {
			addImages(metalsim.Image{ID: id})
		}
	})

	DescribeTable("keeps a pool within its release:", func(name, version, wanted string) {
		Expect(nextVersion(name, version, false)).To(Equal(wanted))
	},
		Entry("an older build gets the latest", "debian", "12.0.20260601", "12.0.20260901"),
		Entry("so does one whose minor has a leading zero", "ubuntu", "24.04.20260601", "24.04.20260901"),
		Entry("the latest build gets no other major", "debian", "12.0.20260901", ""),
		Entry("the latest build gets no other minor", "ubuntu", "24.04.20260901", ""),
	)

	It("leaves a release whose last build has expired for the next minor, but never for the next major", func() {
		addImages(metalsim.Image{ID: "ubuntu-24.04.20261001", Expires: past}, metalsim.Image{ID: "debian-12.0.20261001", Expires: past})
		Expect(nextVersion("ubuntu", "24.04.20261001", true)).To(Equal("24.10.20261101"))
		Expect(nextVersion("debian", "12.0.20261001", true)).Error().To(MatchError(ContainSubstring("cannot perform forceful update")))
	})

	It("treats the example's images in the same way", func() {
		var example gardencorev1beta1.CloudProfile
		Expect(json.Unmarshal(fixture.Example("cloudprofile.yaml", "CloudProfile"), &example)).To(Succeed())
		Expect(example.Spec.MachineImages).To(HaveEach(HaveField("UpdateStrategy", PointTo(Equal(gardencorev1beta1.UpdateStrategyPatch)))))
	})
})
