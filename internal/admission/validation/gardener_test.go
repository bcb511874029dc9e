package validation_test

import (
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// validate has its own checks of a Shoot against the profile. These specs fail when Gardener's plugins come to differ.
var _ = Describe("Gardener's plugins and validate", func() {
	withArchitectures, withCapabilities := fakegarden.ProfileWithArchitectures(), fakegarden.ProfileWithCapabilities()

	gardenersError := func(m, profile fixture.Manifest) error {
		plugins, shoot := fakegarden.NewPlugins(profile), fakegarden.Decode[gardencorev1beta1.Shoot](m)
		if err := plugins.Mutate(shoot, nil); err != nil {
			return err
		}
		return plugins.Validate(shoot)
	}
	findings := func(manifests ...fixture.Manifest) []validate.Finding {
		GinkgoHelper()
		settings, err := defaulting.FromEnvironment(nil)
		Expect(err).NotTo(HaveOccurred())
		result := validate.Run(validate.Options{Paths: []string{"-"}, Stdin: strings.NewReader(fixture.Stream(manifests...)), Defaults: settings})
		Expect(result.Errors).To(BeEmpty())
		return result.Findings
	}

	It("both accept the example", func() {
		Expect(gardenersError(exampleShoot, profile)).To(Succeed())
		Expect(findings(profile, exampleShoot)).To(BeEmpty())
	})

	DescribeTable("both refuse", func(edit, gardenerSays, field string) {
		m := exampleShoot.With(edit)
		Expect(gardenersError(m, profile)).To(MatchError(ContainSubstring(gardenerSays)))
		Expect(findings(profile, m)).To(ConsistOf(HaveField("Field", field)))
	},
		Entry("an unknown region", "/spec/region = nowhere", "spec.region", "spec.region"),
		Entry("an unknown Kubernetes version", "/spec/kubernetes/version = 1.34.99", "spec.kubernetes.version", "spec.kubernetes.version"),
		Entry("a pool's unknown Kubernetes version", fixture.Pool+"/kubernetes/version = 1.34.1", "kubernetes.version", pool+".kubernetes.version"),
		Entry("an unknown machine type", fixture.Pool+"/machine/type = x", "machine.type", pool+".machine.type"),
		Entry("an unknown image version", fixture.Pool+"/machine/image/version = 1.2.3", "machine.image", pool+".machine.image.version"),
		Entry("nodes in the range of the pods", "/spec/networking/nodes = 10.240.0.0/22", "spec.networking.pods", "spec.networking.pods"),
	)

	DescribeTable("both refuse a pool with", func(profile fixture.Manifest, machine, gardenerSays, field string) {
		m := fakegarden.ShootOn(profile, machine)
		Expect(gardenersError(m, profile)).To(MatchError(ContainSubstring(gardenerSays)))
		Expect(findings(profile, m)).To(ConsistOf(HaveField("Field", pool+".machine."+field)))
	},
		Entry("an architecture that the type lacks", withArchitectures, "{type: x86, architecture: arm64, image: {name: ubuntu}}", "CPU architecture", "type"),
		Entry("an image of another architecture", withArchitectures, "{type: arm, image: {name: debian, version: 12.0.2}}", "CPU architecture", "image"),
		Entry("no image, if the first image of a profile without capabilities does not suit it", withArchitectures, "{type: arm}", "failed to determine latest machine image", "image.version"),
		Entry("a flavor of another architecture", withCapabilities, "{type: arm, image: {name: debian, version: 12.0.1}}", "CPU architecture", "image"),
		Entry("a flavor that the type cannot boot", withCapabilities, "{type: old, image: {name: debian, version: 13.0.1}}", "machine capabilities", "image.version"),
	)
})
