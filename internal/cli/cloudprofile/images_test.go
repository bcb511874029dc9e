package cloudprofile_test

import (
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/image"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Machine images", func() {
	const stocked = "debian 12.0.20260901 supported"

	It("have one supported version per minor, the highest that has not expired", func() {
		addImages(metalsim.Image{ID: "debian-12.0.9"}, metalsim.Image{ID: "debian-12.0.20261001", Expires: past}, metalsim.Image{ID: "debian-12.1.1"},
			metalsim.Image{ID: "debian-12.0.20261101", Classification: "preview"}, metalsim.Image{ID: "debian-11.0.1", Classification: "deprecated"})
		profile := generate()
		Expect(profile.machineImages()).To(HaveExactElements("debian 12.1.1 supported", "debian 12.0.20261101 preview", "debian 12.0.20261001 deprecated",
			stocked, "debian 12.0.9 deprecated", "debian 11.0.1 deprecated"))
		Expect(profile.MachineImages[0].Versions[2].ExpirationDate.Time).To(BeTemporally("==", past)) //nolint:staticcheck // Its successor needs a feature gate.
		Expect(profile.Notes).To(ConsistOf(note("debian-12.0.20261001", "has expired"), note("debian-12.0.9", "marked as deprecated")))
	})

	It("each lead the Worker back to the image that they describe", func() {
		for _, id := range []string{"ubuntu-24.04.20260901", "ubuntu-24.4.20260901", "ubuntu-22.10", "debian-12.0", "debian-nvidia-12.0.1", "debian-13", "debian-13.0"} {
			addImages(metalsim.Image{ID: id})
		}
		profile := generate()
		var installed []string
		for _, offered := range profile.MachineImages {
			for _, version := range offered.Versions {
				id := machines.ResolveImage(extensionsv1alpha1.MachineImage{Name: offered.Name, Version: version.Version}, nil, nil).Image
				reply, err := sim.Client().Image().FindLatestImage(image.NewFindLatestImageParams().WithID(id), nil)
				Expect(err).NotTo(HaveOccurred())
				installed = append(installed, *reply.Payload.ID)
			}
		}
		Expect(installed).To(HaveExactElements("debian-13", fixture.Image, "debian-nvidia-12.0.1", "ubuntu-24.04.20260901", "ubuntu-22.10"))
		Expect(profile.Notes).To(ConsistOf(note(`"debian-12.0" is left out`), note(`"debian-13.0" is left out`), note(`"ubuntu-24.4.20260901" is left out`)))
	})

	It("are left out if all versions have expired, and come last if all are previews", func() {
		addImages(metalsim.Image{ID: "centos-7.0.1", Expires: past}, metalsim.Image{ID: "alma-9.0.1", Classification: "preview"})
		profile := generate()
		Expect(profile.machineImages()).To(HaveExactElements(stocked, "alma 9.0.1 preview"))
		Expect(profile.Notes).To(ConsistOf(note(`"centos" is left out`)))

		profile = generate("--ignore-expiry", "--machine-image=debian,centos")
		Expect(profile.machineImages()).To(HaveExactElements(stocked, "centos 7.0.1 supported"))
		Expect(string(profile.YAML)).NotTo(ContainSubstring("expir"))
	})

	It("survive entries that Gardener has no place for", func() {
		answer(metalsim.ListImages, `[{"id": "firewall-3.0.1", "features": ["firewall"], "classification": "supported"},
			{"id": "debian-12.0.1", "features": ["machine"], "classification": "stable", "expirationDate": "0001-01-01T00:00:00Z"},
			{"id": "debian-latest", "features": ["machine"]}, {"id": "12.0", "features": ["machine"]}, {"id": "debian-12.0.2-rc1", "features": ["machine"]},
			{"id": "debian-12.0.3+build", "features": ["machine"], "classification": "supported"},
			{"id": "my\nos-1.0.1", "features": ["machine"], "classification": "supported"}, {"id": "rescue-1.0.1", "classification": "supported"}]`)
		profile := generate()
		Expect(profile.machineImages()).To(HaveExactElements("debian 12.0.1 preview"))
		Expect(profile.MachineImages[0].Versions[0].ExpirationDate).To(BeNil()) //nolint:staticcheck // Its successor needs a feature gate.
		Expect(profile.Notes).To(And(HaveLen(7), HaveEach(Not(ContainSubstring("\n")))))
	})
})

var _ = Describe("Firewall images", func() {
	BeforeEach(func() {
		addImages(firewallImage("firewall-ubuntu-3.0.9", "deprecated", future), firewallImage("firewall-ubuntu-3.0.8", "supported", past),
			firewallImage("firewall-ubuntu-4.0.1", "preview", future))
	})

	It("are offered without the expired ones and the previews", func() {
		profile := generate()
		Expect(profile.FirewallImages).To(HaveExactElements(fixture.FirewallImage, "firewall-ubuntu-3.0.9"))
		Expect(string(profile.YAML)).To(ContainSubstring("- firewall-ubuntu-3.0.9 # deprecated, expires 2120-03-01\n"))
		Expect(profile.Notes).To(ConsistOf(note("3.0.8", "expired on 2020-03-01"), note("4.0.1", "preview")))
	})

	It("include those on request", func() {
		profile := generate("--ignore-expiry", "--preview-firewall-images")
		Expect(profile.FirewallImages).To(HaveLen(4))
		Expect(profile.Notes).To(ConsistOf(note("4.0.1", "is the default for new shoots")))
	})
})
