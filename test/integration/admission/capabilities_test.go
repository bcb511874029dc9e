package admission_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const poolMachine = fixture.Pool + "/machine"

// shootWith returns a new Shoot on a profile, with one pool of that machine.
func shootWith(profile fixture.Manifest, machine string) fixture.Manifest {
	return renamed(fakegarden.ShootOn(profile, machine))
}

func machineOf(shoot fixture.Manifest) string {
	return fakegarden.MachineOf(fakegarden.Decode[gardencorev1beta1.Shoot](shoot))
}

// The unit tests run Gardener's plugins on a CloudProfile as we complete it. Here the garden completes and merges the profiles.
var _ = Describe("With architectures and capabilities", Ordered, ContinueOnFailure, func() {
	withArchitectures, withCapabilities := fakegarden.ProfileWithArchitectures(), fakegarden.ProfileWithCapabilities()
	childWithCapabilities := fakegarden.NamespacedProfileWithCapabilities()
	childWithArchitectures := fakegarden.NamespacedProfile().With("/metadata/name = architectures", "/spec/parent/name = architectures",
		"/spec/machineTypes = [{name: own-arm, cpu: 8, gpu: 0, memory: 64Gi, architecture: arm64}]")
	profiles := []fixture.Manifest{withArchitectures, withCapabilities, childWithCapabilities, childWithArchitectures}

	BeforeAll(func(ctx SpecContext) {
		for _, m := range profiles {
			Expect(owner.eventuallyCreate(ctx, m).warnings).To(BeEmpty())
		}
		Expect(validateManifests(ctx, profiles...)).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
	})

	DescribeTable("the garden and validate complete a pool alike:", func(ctx SpecContext, profile fixture.Manifest, machine, wanted string) {
		shoot := shootWith(profile, machine)
		Eventually(func() error { return owner.try(ctx, shoot).err }).Should(Succeed())
		Expect(machineOf(owner.try(ctx, shoot).accepted())).To(Equal(wanted))
		Expect(validateManifests(ctx, append(profiles, shoot)...).Findings).To(BeEmpty())
	},
		Entry("arm64 and its image by the type's capabilities", withCapabilities, "{type: arm}", "arm64 ubuntu 12.0.1"),
		Entry("a project's type with its parent's image", childWithCapabilities, "{type: own-arm}", "arm64 ubuntu 12.0.1"),
		Entry("a project's image", childWithCapabilities, "{type: arm, image: {name: nvidia}}", "arm64 nvidia 1.0.1"),
		Entry("a project's type without capabilities", childWithArchitectures, "{type: own-arm, image: {name: ubuntu}}", "arm64 ubuntu 12.0.1"),
	)

	It("the garden and validate both refuse a project's image of another architecture", func(ctx SpecContext) {
		shoot := shootWith(childWithCapabilities, "{type: x86, image: {name: nvidia, version: 1.0.1}}")
		Eventually(func() error { return owner.try(ctx, shoot).err }).Should(MatchError(ContainSubstring("CPU architecture")))
		Expect(validateManifests(ctx, append(profiles, shoot)...).Findings).To(ConsistOf(HaveField("Field", pool+".machine.image")))
	})

	It("a project's firewall additions reach its shoots, and its exported profile serves validate", func(ctx SpecContext) {
		shoot := shootWith(childWithCapabilities, "{type: own-arm, image: {name: nvidia}}").With(usingAdditions...)
		Eventually(func() error { return owner.try(ctx, shoot).err }).Should(Succeed())
		Expect(validateManifests(ctx, owner.get(ctx, childWithCapabilities).accepted(), shoot).Findings).To(BeEmpty())
	})
})
