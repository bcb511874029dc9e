package admission_test

import (
	"encoding/json"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const poolMachine = fixture.Pool + "/machine"

var (
	withArchitectures = exampleProfile.With("/metadata/name = architectures", `/spec/machineTypes = [
  {name: x86, cpu: 8, gpu: 0, memory: 64Gi}, {name: arm, cpu: 8, gpu: 0, memory: 64Gi, architecture: arm64}]`, `/spec/machineImages = [
  {name: debian, versions: [{version: 12.0.3, classification: deprecated}, {version: 12.0.2}, {version: 12.0.1}, {version: "12.0", inPlaceUpdates: {supported: true}}, {version: 11.0.1, classification: deprecated}]},
  {name: ubuntu, versions: [{version: 12.0.1, architectures: [arm64]}]}]`)

	withCapabilities = exampleProfile.With("/metadata/name = capabilities",
		"/spec/machineCapabilities = [{name: architecture, values: [amd64, arm64]}, {name: boot, values: [uefi, bios]}]", `/spec/machineTypes = [
  {name: x86, cpu: 8, gpu: 0, memory: 64Gi, capabilities: {architecture: [amd64]}},
  {name: old, cpu: 8, gpu: 0, memory: 64Gi, capabilities: {architecture: [amd64], boot: [bios]}},
  {name: arm, cpu: 8, gpu: 0, memory: 64Gi, capabilities: {architecture: [arm64]}}]`, `/spec/machineImages = [
  {name: debian, versions: [{version: 13.0.1, capabilityFlavors: [{architecture: [amd64], boot: [uefi]}]}, {version: 12.0.1, capabilityFlavors: [{architecture: [amd64]}]}]},
  {name: ubuntu, versions: [{version: 12.0.1, capabilityFlavors: [{architecture: [arm64]}]}]}]`)

	// withOneArchitecture names it nowhere but in the definition.
	withOneArchitecture = exampleProfile.With("/metadata/name = one-architecture",
		"/spec/machineCapabilities = [{name: architecture, values: [arm64]}, {name: boot, values: [uefi, bios]}]",
		"/spec/machineTypes = [{name: arm, cpu: 8, gpu: 0, memory: 64Gi}]",
		"/spec/machineImages = [{name: debian, versions: [{version: 12.0.1, capabilityFlavors: [{boot: [uefi]}]}]}]")

	childWithCapabilities = namespacedProfile.With("/metadata/name = capabilities", "/spec/parent/name = capabilities",
		"/spec/machineTypes = [{name: own-arm, cpu: 8, gpu: 0, memory: 64Gi, architecture: arm64}]",
		"/spec/machineImages = [{name: nvidia, updateStrategy: patch, versions: [{version: 1.0.1, cri: [{name: containerd}], capabilityFlavors: [{architecture: [arm64]}]}]}]",
	).With(additions...)

	childWithArchitectures = namespacedProfile.With("/metadata/name = architectures", "/spec/parent/name = architectures",
		"/spec/machineTypes = [{name: own-arm, cpu: 8, gpu: 0, memory: 64Gi, architecture: arm64}]")
)

// shootWith returns a Shoot on a profile, with one pool of that machine.
func shootWith(profile fixture.Manifest, machine string) fixture.Manifest {
	return shootOn(profile).With("/spec/provider/workers/1", poolMachine+" = "+machine)
}

func decodeInto[T gardencorev1beta1.Shoot | gardencorev1beta1.CloudProfile](m fixture.Manifest) *T {
	GinkgoHelper()
	decoded := new(T)
	Expect(json.Unmarshal(m, decoded)).To(Succeed())
	return decoded
}

func machineOf(shoot *gardencorev1beta1.Shoot) string {
	machine := shoot.Spec.Provider.Workers[0].Machine
	return *machine.Architecture + " " + machine.Image.Name + " " + *machine.Image.Version
}

var _ = Describe("With architectures and capabilities", Ordered, ContinueOnFailure, func() {
	profiles := []fixture.Manifest{withArchitectures, withCapabilities, withOneArchitecture, childWithCapabilities, childWithArchitectures}

	BeforeAll(func(ctx SpecContext) {
		for _, m := range profiles {
			Expect(owner.eventuallyCreate(ctx, m).warnings).To(BeEmpty())
		}
		Expect(validateManifests(ctx, profiles...)).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
	})

	DescribeTable("the garden and validate complete a pool alike:", func(ctx SpecContext, profile fixture.Manifest, machine, wanted string) {
		shoot := shootWith(profile, machine)
		Eventually(func() error { return owner.try(ctx, shoot).err }).Should(Succeed())
		Expect(machineOf(decodeInto[gardencorev1beta1.Shoot](owner.try(ctx, shoot).accepted()))).To(Equal(wanted))
		Expect(validateManifests(ctx, append(profiles, shoot)...).Findings).To(BeEmpty())

		if object(profile).GetKind() == "CloudProfile" {
			offline, offlineProfile := decodeInto[gardencorev1beta1.Shoot](shoot), decodeInto[gardencorev1beta1.CloudProfile](profile)
			defaulting.ProfileLikeGardener(offlineProfile)
			defaulting.LikeGardener(offline, &offlineProfile.Spec)
			Expect(machineOf(offline)).To(Equal(wanted))
		}
	},
		Entry("a supported version before a higher, deprecated one", withArchitectures, "{type: x86}", "amd64 debian 12.0.2"),
		Entry("a deprecated version for want of another", withArchitectures, `{type: x86, image: {name: debian, version: "11"}}`, "amd64 debian 11.0.1"),
		Entry("arm64 by the type's architecture", withArchitectures, "{type: arm, image: {name: ubuntu}}", "arm64 ubuntu 12.0.1"),
		Entry("arm64 and its image by the type's capabilities", withCapabilities, "{type: arm}", "arm64 ubuntu 12.0.1"),
		Entry("the highest version for a type that can do all", withCapabilities, "{type: x86}", "amd64 debian 13.0.1"),
		Entry("the highest version that a type can boot", withCapabilities, "{type: old}", "amd64 debian 12.0.1"),
		Entry("the profile's only architecture", withOneArchitecture, "{type: arm}", "arm64 debian 12.0.1"),
		Entry("a project's type with its parent's image", childWithCapabilities, "{type: own-arm}", "arm64 ubuntu 12.0.1"),
		Entry("a project's image", childWithCapabilities, "{type: arm, image: {name: nvidia}}", "arm64 nvidia 1.0.1"),
		Entry("a project's type without capabilities", childWithArchitectures, "{type: own-arm, image: {name: ubuntu}}", "arm64 ubuntu 12.0.1"),
	)

	DescribeTable("the garden and validate both refuse", func(ctx SpecContext, profile fixture.Manifest, machine, gardenSays, field string) {
		shoot := shootWith(profile, machine)
		Eventually(func() error { return owner.try(ctx, shoot).err }).Should(MatchError(ContainSubstring(gardenSays)))
		Expect(validateManifests(ctx, append(profiles, shoot)...).Findings).To(ConsistOf(HaveField("Field", pool+".machine."+field)))
	},
		Entry("an architecture that the type lacks", withArchitectures, "{type: x86, architecture: arm64, image: {name: ubuntu}}", "CPU architecture", "type"),
		Entry("an image of another architecture", withArchitectures, "{type: arm, image: {name: debian, version: 12.0.2}}", "CPU architecture", "image"),
		Entry("to look past the first image without capabilities", withArchitectures, "{type: arm}", "failed to determine latest machine image", "image.version"),
		Entry("a flavor of another architecture", withCapabilities, "{type: arm, image: {name: debian, version: 12.0.1}}", "CPU architecture", "image"),
		Entry("a flavor that the type cannot boot", withCapabilities, "{type: old, image: {name: debian, version: 13.0.1}}", "machine capabilities", "image.version"),
		Entry("a project's image of another architecture", childWithCapabilities, "{type: x86, image: {name: nvidia, version: 1.0.1}}", "CPU architecture", "image"),
	)

	It("a pool that updates in place gets a version that can", func() {
		shoot := decodeInto[gardencorev1beta1.Shoot](shootWith(withArchitectures, "{type: x86}").With(fixture.Pool + "/updateStrategy = AutoInPlaceUpdate"))
		profile := decodeInto[gardencorev1beta1.CloudProfile](withArchitectures)
		defaulting.ProfileLikeGardener(profile)
		defaulting.LikeGardener(shoot, &profile.Spec)
		Expect(machineOf(shoot)).To(Equal("amd64 debian 12.0"))
	})

	It("a project's firewall additions reach its shoots, and its exported profile serves validate", func(ctx SpecContext) {
		shoot := shootWith(childWithCapabilities, "{type: own-arm, image: {name: nvidia}}").With(usingAdditions...)
		Eventually(func() error { return owner.try(ctx, shoot).err }).Should(Succeed())
		Expect(validateManifests(ctx, owner.get(ctx, childWithCapabilities).accepted(), shoot).Findings).To(BeEmpty())
	})

	DescribeTable("a project cannot use", func(ctx SpecContext, edit, field string) {
		child := renamed(childWithCapabilities).With(edit)
		Expect(owner.try(ctx, child).err).To(MatchError(ContainSubstring("unheard-of")))
		Expect(validateManifests(ctx, withCapabilities, child).Findings).To(ConsistOf(HaveField("Field", field)))
	},
		Entry("a capability that its parent lacks", "/spec/machineTypes/0/capabilities = {architecture: [arm64], unheard-of: [a]}", "spec.machineTypes[0].capabilities"),
		Entry("a value that its parent lacks", "/spec/machineImages/0/versions/0/capabilityFlavors/0/boot = [unheard-of]", "spec.machineImages[0].versions[0].capabilityFlavors[0].boot[0]"),
	)

	DescribeTable("a version that stands for several images gets a warning:", func(ctx SpecContext, profile fixture.Manifest, edit string) {
		m := renamed(profile).With("/spec/machineImages/0/versions/0/" + edit)
		reply := owner.try(ctx, m)
		Expect(reply.err).To(Succeed())
		Expect(reply.warnings).To(warnOf("spec.machineImages[0].versions[0]"))
		Expect(validateManifests(ctx, withCapabilities, m).Warnings).To(ConsistOf(HaveField("Field", "spec.machineImages[0].versions[0]")))
	},
		Entry("by its architectures", withArchitectures, "architectures = [amd64, arm64]"),
		Entry("by its flavors", withCapabilities, "capabilityFlavors/- = {architecture: [arm64]}"),
		Entry("in a project", childWithCapabilities, "capabilityFlavors/- = {architecture: [amd64]}"),
	)
})
