package admission_test

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("The cloudprofile command", func() {
	var sim *metalsim.Simulator
	run := func(ctx SpecContext, key string, args ...string) (stdout, stderr string, exitCode int) {
		return execute(ctx, "", []string{"METAL_AUTH_HMAC=" + key, "DEBUG=1"}, append([]string{"cloudprofile", "--endpoint", sim.URL(), "--region=example-region",
			"--kubernetes-version=1.34.3,1.34.2,1.35.4=preview", "--firewall-controller-version=v2.5.0"}, args...)...)
	}
	generate := func(ctx SpecContext, name string, args ...string) fixture.Manifest {
		GinkgoHelper()
		stdout, stderr, exitCode := run(ctx, fixture.HMAC, append(args, "--name", name)...)
		Expect(exitCode).To(BeZero(), stderr)
		Expect(stderr).To(And(ContainSubstring(`Note: machine image "centos" is left out`), Not(ContainSubstring("Metal-Admin"))))
		summary, _, _ := execute(ctx, stdout, nil, "validate", "-")
		Expect(summary).To(Equal("1 object checked, 0 skipped: 0 findings, 0 warnings\n"))
		return fixture.FromYAML(stdout)
	}
	expectMachine := func(ctx SpecContext, profile fixture.Manifest, machine, wanted string) (shoot fixture.Manifest) {
		GinkgoHelper()
		shoot = shootWith(profile, machine).With(sparse...)
		Expect(machineOf(owner.eventuallyCreate(ctx, shoot).accepted())).To(Equal(wanted))
		Expect(validateManifests(ctx, profile, shoot).Findings).To(BeEmpty())
		return shoot
	}
	past := time.Now().AddDate(-1, 0, 0)

	BeforeEach(func() {
		sim = fixture.StartMetal()
		Expect(sim.AddPartition(metalsim.Partition{ID: "partition-b"})).To(Succeed())
		for size, partition := range map[string]string{"a1-arm": fixture.Partition, "elsewhere": "partition-b"} {
			sim.AddSize(metalsim.Size{ID: size, Cores: 64})
			Expect(sim.AddMachines(partition, size, 1)).To(Succeed())
		}
		sim.AddSize(metalsim.Size{ID: "retired"})
		for _, image := range []metalsim.Image{
			{ID: "debian-12.0.20260601"}, {ID: "debian-12.0.20250101", Expires: past}, {ID: "debian-13.0.1", Classification: "preview"}, {ID: "debian-11.64.1"},
			{ID: "ubuntu-24.04.20260901"}, {ID: "centos-7.0.1", Expires: past}, {ID: "alma-9.0.1", Classification: "preview"},
		} {
			Expect(sim.AddImage(image)).To(Succeed())
		}
	})

	It("prints a profile that the garden accepts, creates shoots from, and can refresh", func(ctx SpecContext) {
		profile := generate(ctx, "generated")
		Expect(owner.eventuallyCreate(ctx, profile).warnings).To(BeEmpty())
		shoot := expectMachine(ctx, profile, "{type: c1-medium-x86}", "amd64 debian 12.0.20260901")
		Expect(owner.get(ctx, shoot).At(fixture.Firewall)).To(MatchYAML("{size: c1-medium-x86, image: firewall-ubuntu-3.0.20260901, networks: [internet]}"))
		expectMachine(ctx, profile, "{type: c1-medium-x86, image: {name: ubuntu}}", "amd64 ubuntu 24.04.20260901")

		By("warning of a size that the shoot's partition lacks")
		elsewhere := shootWith(profile, "{type: elsewhere}").With(sparse...)
		Expect(owner.try(ctx, elsewhere).warnings).To(warnOf(pool + ".machine.type"))
		Expect(validateManifests(ctx, profile, elsewhere).Warnings).To(ContainElement(HaveField("Field", pool+".machine.type")))
		Expect(owner.try(ctx, elsewhere.With(poolMachine+"/type = retired")).err).To(MatchError(ContainSubstring("unusable")))

		By("replacing it after the shoot's image has expired")
		Expect(sim.AddImage(metalsim.Image{ID: fixture.Image, Expires: past})).To(Succeed())
		owner.replace(ctx, generate(ctx, "generated")).accepted()

		By("changing the update strategy that the garden gives a profile which names none")
		strategy := func(stored fixture.Manifest) gardencorev1beta1.MachineImageUpdateStrategy {
			return *fakegarden.Decode[gardencorev1beta1.CloudProfile](stored).Spec.MachineImages[0].UpdateStrategy
		}
		Expect(strategy(owner.edit(ctx, profile, "/spec/machineImages/0/updateStrategy").accepted())).To(Equal(gardencorev1beta1.UpdateStrategyMajor))
		Expect(strategy(owner.replace(ctx, generate(ctx, "generated")).accepted())).To(Equal(gardencorev1beta1.UpdateStrategyPatch))

		By("adding versions for in-place pools")
		owner.replace(ctx, generate(ctx, "generated", "--in-place-updates")).accepted()
		inPlace := shootWith(profile, "{type: c1-medium-x86, image: {name: ubuntu}}").With(sparse...).With(fixture.Pool + "/updateStrategy = AutoInPlaceUpdate")
		Expect(machineOf(owner.eventuallyCreate(ctx, inPlace).accepted())).To(Equal("amd64 ubuntu 24.04"))

		By("adding an architecture")
		owner.replace(ctx, generate(ctx, "generated", "--in-place-updates", "--arm64=*-arm,debian-*.64.*")).accepted()
	})

	It("prints a profile in which each architecture gets its own default image", func(ctx SpecContext) {
		profile := generate(ctx, "generated-arm", "--arm64=*-arm,debian-*.64.*")
		Expect(owner.eventuallyCreate(ctx, profile).warnings).To(BeEmpty())
		expectMachine(ctx, profile, "{type: a1-arm}", "arm64 debian 11.64.1")
		expectMachine(ctx, profile, "{type: c1-medium-x86}", "amd64 debian 12.0.20260901")
	})

	DescribeTable("prints nothing but an error for", func(ctx SpecContext, key string, args []string, message string) {
		stdout, stderr, exitCode := run(ctx, key, args...)
		Expect(stdout).To(BeEmpty())
		Expect(stderr).To(And(ContainSubstring(message), Not(ContainSubstring("s31337"))))
		Expect(exitCode).To(Equal(2))
	},
		Entry("no credentials", "", nil, "METAL_AUTH_HMAC"),
		Entry("wrong credentials", "s31337", nil, "rejected the credentials"),
		Entry("an argument", fixture.HMAC, []string{"user:s31337"}, "unexpected argument"),
		Entry("an unknown flag", fixture.HMAC, []string{"--token=s31337"}, "unknown flag"),
		Entry("an unknown partition", fixture.HMAC, []string{"--partition=x"}, "partition-a"),
	)
})
