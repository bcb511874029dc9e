package validation_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A NamespacedCloudProfile", func() {
	check := func(m, stored, parent fixture.Manifest) validation.Report {
		decode := fakegarden.Decode[gardencorev1beta1.NamespacedCloudProfile]
		return validation.CheckNamespacedCloudProfile(decode(m), decode(stored), validation.NewProfile(fakegarden.StoredProfile(parent).Spec))
	}
	child := fakegarden.NamespacedProfile()

	DescribeTable("is validated with", func(fields, edits []string) { expectRefused(check(child.With(edits...), nil, profile), fields) },
		entry("no providerConfig", nil, "/spec/providerConfig"),
		entry("additions", nil),
		entry("a copy of its parent's providerConfig", nil, "/spec/providerConfig = "+profile.At("/spec/providerConfig")),
		entry("what only the parent may set", under(installation, "endpoint nftablesExporter partitions[partition-a].networkIsolation firewallControllerVersions[0]"),
			fixture.Installation+"/endpoint = https://other.example.com", fixture.Installation+"/nftablesExporter/version = v1", fixture.Isolation+" = {}",
			fixture.Installation+`/firewallControllerVersions = [{version: v2.5.0, url: "https://other.example.com"}]`),
		entry("places that its parent lacks", []string{installations + "[own]", installation + ".partitions[own]", "spec.providerConfig.typo"},
			fixture.Installations+"/own = {}", fixture.Installation+"/partitions/own = {}", "/spec/providerConfig/typo = 1"),
		entry("an image that it exempts from the checks for in-place pools", []string{"spec.providerConfig.updatableImages"}, "/spec/providerConfig/updatableImages = [debian]"),
	)

	DescribeTable("cannot use", func(edit, field string) {
		report := check(fakegarden.NamespacedProfileWithCapabilities().With(edit), nil, fakegarden.ProfileWithCapabilities())
		expectRefused(report, []string{field})
	},
		Entry("a capability that its parent lacks", "/spec/machineTypes/0/capabilities = {architecture: [arm64], unheard-of: [a]}", "spec.machineTypes[0].capabilities"),
		Entry("a value that its parent lacks", "/spec/machineImages/0/versions/0/capabilityFlavors/0/boot = [unheard-of]", "spec.machineImages[0].versions[0].capabilityFlavors[0].boot[0]"),
	)

	It("gets a warning for a version with several flavors", func() {
		m := fakegarden.NamespacedProfileWithCapabilities().With("/spec/machineImages/0/versions/0/capabilityFlavors/- = {architecture: [amd64]}")
		Expect(warnedFields(check(m, nil, fakegarden.ProfileWithCapabilities()))).To(ConsistOf("spec.machineImages[0].versions[0]"))
	})

	Context("that was stored with fields that only its parent may set", func() {
		stored := child.With(fixture.Installation+"/endpoint = https://other.example.com", fixture.Isolation+" = {}",
			fixture.Installation+`/firewallControllerVersions = [{version: v99.0.0, classification: supported, url: "https://other.example.com"}]`)

		It("can still be edited", func() {
			expectRefused(check(stored.With(fixture.Installation+"/firewallImages/- = firewall-own-2.0"), stored, profile), nil)
		})

		It("offers only its firewall images and sizes", func() {
			merged := fakegarden.Decode[gardencorev1beta1.NamespacedCloudProfile](stored.With("/status/cloudProfileSpec = " + profile.At("/spec")))
			Expect(validation.ApplyAdditions(merged)).To(Succeed())
			wanted := profile.With(fixture.Installation+"/firewallImages/- = firewall-own-1.0", fixture.Installation+"/partitions/partition-a/firewallTypes/- = own")
			Expect(merged.Status.CloudProfileSpec.ProviderConfig.Raw).To(MatchJSON(wanted.At("/spec/providerConfig")))
		})
	})
})
