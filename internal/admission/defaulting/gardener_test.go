package defaulting_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// LikeGardener imitates Gardener's plugins, and its results are inputs of the pools' hashes. These specs fail when a
// new release of the plugins comes to differ.
var _ = Describe("LikeGardener and Gardener's plugins", func() {
	withArchitectures, withCapabilities := fakegarden.ProfileWithArchitectures(), fakegarden.ProfileWithCapabilities()
	// withOneArchitecture names its architecture only in the definition.
	withOneArchitecture := profile.With("/metadata/name = one-architecture",
		"/spec/machineCapabilities = [{name: architecture, values: [arm64]}, {name: boot, values: [uefi, bios]}]",
		"/spec/machineTypes = [{name: arm, cpu: 8, gpu: 0, memory: 64Gi}]",
		"/spec/machineImages = [{name: debian, versions: [{version: 12.0.1, capabilityFlavors: [{boot: [uefi]}]}]}]")
	withManyVersions := profile.With(`/spec/kubernetes/versions = [{version: 1.36.0, classification: preview}, {version: 1.35.4}, {version: 1.35.10},
  {version: 1.34.5, classification: deprecated}, {version: 1.34.4, expirationDate: "2020-01-01T00:00:00Z"}, {version: 1.34.3, classification: supported}]`,
		"/spec/machineImages/0/versions/- = {version: 13.0.1, classification: preview}", "/spec/machineImages/0/versions/- = {version: 12.1.1}")

	expectSameDefaults := func(m, profile fixture.Manifest) *gardencorev1beta1.Shoot {
		GinkgoHelper()
		ours, gardeners := fakegarden.Decode[gardencorev1beta1.Shoot](m), fakegarden.Decode[gardencorev1beta1.Shoot](m)
		defaulting.LikeGardener(ours, &fakegarden.StoredProfile(profile).Spec)
		Expect(fakegarden.NewPlugins(profile).Mutate(gardeners, nil)).To(Succeed())
		// The maintenance window is random, and nothing of ours reads the rotation that Gardener schedules in it.
		gardeners.Spec.Maintenance.TimeWindow, gardeners.Spec.Maintenance.AutoRotation = ours.Spec.Maintenance.TimeWindow, nil
		Expect(fixture.Raw(ours.Spec).Raw).To(MatchJSON(fixture.Raw(gardeners.Spec).Raw))
		return ours
	}

	DescribeTable("give the same spec to a Shoot with", func(edits ...string) { expectSameDefaults(exampleShoot.With(edits...), withManyVersions) },
		Entry("all versions"),
		Entry("no Kubernetes settings", "/spec/kubernetes"),
		Entry("a major version", "/spec/kubernetes/version = '1'"),
		Entry("a minor version whose higher patches are deprecated or expired", "/spec/kubernetes/version = '1.34'"),
		Entry("a version in preview", "/spec/kubernetes/version = 1.36.0"),
		Entry("a pool's own minor version", "/spec/kubernetes/version = '1.35'", fixture.Pool+"/kubernetes/version = '1.34'"),
		Entry("no image", fixture.Pool+"/machine/image"),
		Entry("no image version", imageVersion),
		Entry("a major image version", imageVersion+" = '12'"),
		Entry("a minor image version", imageVersion+" = '12.1'"),
		Entry("a minor image version that the profile lists", imageVersion+" = '12.0'"),
		Entry("an in-place pool without an image", fixture.Pool+"/updateStrategy = AutoInPlaceUpdate", fixture.Pool+"/machine/image"),
		Entry("a part of the reservation", "/spec/kubernetes/kubelet/kubeReserved/cpu = 100m"),
		Entry("a pool's own kubelet", fixture.Pool+"/kubernetes/kubelet/maxPods = 50"),
		Entry("no workers", "/spec/provider = {type: metal}", "/spec/networking"),
	)

	DescribeTable("choose for a pool", func(profile fixture.Manifest, machine, wanted string) {
		Expect(fakegarden.MachineOf(expectSameDefaults(fakegarden.ShootOn(profile, machine), profile))).To(Equal(wanted))
	},
		Entry("a supported version before a higher, deprecated one", withArchitectures, "{type: x86}", "amd64 debian 12.0.2"),
		Entry("a deprecated version if no other matches", withArchitectures, `{type: x86, image: {name: debian, version: "11"}}`, "amd64 debian 11.0.1"),
		Entry("arm64 by the type's architecture", withArchitectures, "{type: arm, image: {name: ubuntu}}", "arm64 ubuntu 12.0.1"),
		Entry("arm64 and its image by the type's capabilities", withCapabilities, "{type: arm}", "arm64 ubuntu 12.0.1"),
		Entry("the highest version for a type that can do all", withCapabilities, "{type: x86}", "amd64 debian 13.0.1"),
		Entry("the highest version that a type can boot", withCapabilities, "{type: old}", "amd64 debian 12.0.1"),
		Entry("the profile's only architecture", withOneArchitecture, "{type: arm}", "arm64 debian 12.0.1"),
	)

	It("differ if the highest image version has expired, which Gardener chooses and then refuses", func() {
		expired := profile.With("/spec/machineImages/0/versions/0/expirationDate = '2020-01-01T00:00:00Z'")
		m, plugins := exampleShoot.With(imageVersion), fakegarden.NewPlugins(expired)
		gardeners := fakegarden.Decode[gardencorev1beta1.Shoot](m)
		Expect(plugins.Mutate(gardeners, nil)).To(Succeed())
		Expect(plugins.Validate(gardeners)).To(MatchError(ContainSubstring("expired")))
		ours, _ := fakegarden.Defaulted(m, expired, nil)
		Expect(fakegarden.MachineOf(ours.Shoot)).To(Equal("amd64 debian 12.0.20260601"))
	})

	// plan's loader has its own copy of this rule.
	DescribeTable("keep a pool's stored image in an update with", func(edit string) {
		before := exampleShoot.With(imageVersion + " = 12.0.20260601")
		plugins := fakegarden.NewPlugins(profile)
		stored, gardeners := fakegarden.Decode[gardencorev1beta1.Shoot](before), fakegarden.Decode[gardencorev1beta1.Shoot](before.With(edit))
		Expect(errors.Join(plugins.Mutate(stored, nil), plugins.Mutate(gardeners, stored))).To(Succeed())

		settings, err := defaulting.FromEnvironment(nil)
		Expect(err).NotTo(HaveOccurred())
		oldFile := filepath.Join(GinkgoT().TempDir(), "old.json")
		Expect(os.WriteFile(oldFile, before, 0o600)).To(Succeed())
		inputs, _ := validate.Load(validate.Options{Paths: []string{"-"}, Stdin: strings.NewReader(fixture.Stream(profile, before.With(edit))), Defaults: settings}, []string{oldFile})
		Expect(fakegarden.MachineOf(inputs.Shoots[0].Shoot)).To(Equal(fakegarden.MachineOf(gardeners)))
	},
		Entry("no image", fixture.Pool+"/machine/image"),
		Entry("no image version", imageVersion),
		Entry("not another image", fixture.Pool+"/machine/image = {name: ubuntu}"),
		Entry("not a part of its version", imageVersion+" = '12'"),
	)
})
