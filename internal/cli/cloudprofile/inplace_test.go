package cloudprofile_test

import (
	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	maintenancehelper "github.com/gardener/gardener/pkg/controllermanager/controller/shoot/maintenance/helper"
	"github.com/metal-stack/metal-go/api/client/image"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Versions for in-place pools", func() {
	const flag = "--in-place-updates"
	inPlaceIDs := func(profile generated) (ids []string) {
		for _, offered := range profile.MachineImages {
			for _, version := range offered.Versions {
				if version.InPlaceUpdates != nil {
					ids = append(ids, offered.Name+"-"+version.Version)
				}
			}
		}
		return ids
	}

	It("are offered only on request", func() {
		Expect(inPlaceIDs(generate())).To(BeEmpty())
	})

	It("have no patch level, and lead to the newest build", func() {
		for _, id := range []string{"debian-12.0.20260601", "debian-12.0", "debian-13", "ubuntu-24.04.20260901"} {
			addImages(metalsim.Image{ID: id})
		}
		var installed []string
		ids := inPlaceIDs(generate(flag))
		for _, id := range ids {
			reply, err := sim.Client().Image().FindLatestImage(image.NewFindLatestImageParams().WithID(id), nil)
			Expect(err).NotTo(HaveOccurred())
			installed = append(installed, *reply.Payload.ID)
		}
		Expect(ids).To(HaveExactElements("debian-13", "debian-12.0", "ubuntu-24.04"))
		Expect(installed).To(HaveExactElements("debian-13", fixture.Image, "ubuntu-24.04.20260901"))
	})

	It("are left out where the nodes would report another version, or get another architecture", func() {
		for _, id := range []string{"almalinux-9.0.1", "debian-11.1.1", "ubuntu-24.04.1", "ubuntu-24.04.64"} {
			addImages(metalsim.Image{ID: id})
		}
		profile := generate(flag, "--arm64=*.64")
		Expect(inPlaceIDs(profile)).To(ConsistOf("debian-12.0"))
		Expect(profile.Notes).To(ContainElements(note("almalinux-9.0", "in-place"), note("debian-11.1", "in-place"), note("ubuntu-24.04", "architecture")))
	})

	DescribeTable("change nothing in any maintenance, if the next minor's newest build is", func(newest metalsim.Image) {
		newest.ID = "ubuntu-24.10.3"
		addImages(newest, metalsim.Image{ID: "ubuntu-24.04.1"}, metalsim.Image{ID: "ubuntu-24.04.2"}, metalsim.Image{ID: "ubuntu-24.10.2", Expires: past})
		without, with := generate("--machine-image=ubuntu").MachineImages[0], generate("--machine-image=ubuntu", flag).MachineImages[0]
		Expect(with.Versions).To(HaveLen(len(without.Versions) + 2))

		for _, strategy := range []gardencorev1beta1.MachineImageUpdateStrategy{gardencorev1beta1.UpdateStrategyPatch, gardencorev1beta1.UpdateStrategyMinor, gardencorev1beta1.UpdateStrategyMajor} {
			// next is empty if the pool stays, which it also does when the maintenance fails.
			next := func(offered gardencorev1beta1.MachineImage, update gardencorev1beta1.MachineUpdateStrategy, version string, expired bool) string {
				offered.UpdateStrategy = &strategy
				pool := gardencorev1beta1.Worker{UpdateStrategy: &update, Machine: gardencorev1beta1.Machine{
					Architecture: new("amd64"), Image: &gardencorev1beta1.ShootMachineImage{Name: "ubuntu", Version: &version},
				}}
				suitable := maintenancehelper.FilterMachineImageVersions(&offered, pool, semver.MustParse("1.34.3"), &gardencorev1beta1.MachineType{}, nil)
				Expect(suitable.Versions).NotTo(BeEmpty())
				target, _ := maintenancehelper.DetermineMachineImageVersion(pool.Machine.Image, suitable, expired)
				return target
			}
			for _, expired := range []bool{false, true} {
				for _, build := range without.Versions {
					Expect(next(with, gardencorev1beta1.AutoRollingUpdate, build.Version, expired)).To(Equal(next(without, gardencorev1beta1.AutoRollingUpdate, build.Version, expired)))
				}
				Expect(next(with, gardencorev1beta1.AutoInPlaceUpdate, "24.04", expired)).To(BeEmpty())
			}
		}
	},
		Entry("supported", metalsim.Image{}),
		Entry("deprecated", metalsim.Image{Classification: "deprecated"}),
		Entry("in preview", metalsim.Image{Classification: "preview"}),
		Entry("expired", metalsim.Image{Expires: past}),
	)
})
