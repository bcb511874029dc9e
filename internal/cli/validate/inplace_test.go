package validate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("An in-place pool", func() {
	const versionField = "spec.provider.workers[0].machine.image.version"
	offering := func(name, version string) fixture.Manifest {
		return profile.With("/spec/machineImages = [{name: " + name + ", versions: [{version: '" + version + "', inPlaceUpdates: {supported: true}}]}]")
	}
	onImage := func(name, version string) fixture.Manifest {
		return shoot.With("/spec/provider/workers/1", fixture.Pool+"/updateStrategy = AutoInPlaceUpdate", fixture.Pool+"/machine/image = {name: "+name+", version: '"+version+"'}")
	}

	DescribeTable("is accepted on a version that its nodes report:", func(name, version string) {
		Expect(check(offering(name, version), onImage(name, version))).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
	},
		Entry(nil, "debian", "13.0"),
		Entry(nil, "debian", "13"),
		Entry(nil, "debian", "13.0.0"),
		Entry(nil, "ubuntu", "24.04"),
		Entry(nil, "ubuntu", "24.4"),
	)

	DescribeTable("is refused on any other, and the profile gets a warning:", func(name, version string) {
		result := check(offering(name, version), onImage(name, version))
		Expect(result.Findings).To(ConsistOf(And(HaveField("Field", versionField), HaveField("Message", ContainSubstring("cloudprofile --in-place-updates")))))
		Expect(fields(result.Warnings)).To(ConsistOf("spec.machineImages[0].versions[0].inPlaceUpdates.supported"))
	},
		Entry(nil, "debian", "13.0.20260812"),
		Entry(nil, "debian", "13.1"),
		Entry(nil, "ubuntu", "24.04.20260901"),
		Entry(nil, "ubuntu", "24.4.0"),
		Entry(nil, "almalinux", "9.0.20260901"),
	)

	It("is told of the versions that work, if Gardener's default is one that does not", func() {
		result := check(profile.With("/spec/machineImages/0/versions/0/inPlaceUpdates = {supported: true}"),
			shoot.With(fixture.Pool+"/updateStrategy = ManualInPlaceUpdate", fixture.Pool+"/machine/image"))
		Expect(result.Findings).To(ConsistOf(And(HaveField("Field", versionField), HaveField("Message", HaveSuffix(`"12.0"`)))))
	})

	It("is refused without its profile too", func() {
		Expect(fields(check(onImage("debian", "13.0.20260812")).Findings)).To(ConsistOf(versionField))
	})

	It("may have any version of an image that the operator declares updatable", func() {
		own := offering("own", "1.2.3").With("/spec/providerConfig/updatableImages = [own]", "/spec/machineImages/0/versions/0/inPlaceUpdates/minVersionForUpdate = 1.2.0")
		Expect(check(own, onImage("own", "1.2.3"))).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
	})

	It("is not offered an update of its operating system without a warning", func() {
		Expect(fields(check(offering("debian", "13.0").With("/spec/machineImages/0/versions/0/inPlaceUpdates/minVersionForUpdate = '12.0'")).Warnings)).To(
			ConsistOf("spec.machineImages[0].versions[0].inPlaceUpdates.minVersionForUpdate"))
	})
})
