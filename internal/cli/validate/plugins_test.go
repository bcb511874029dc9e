package validate_test

import (
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/maintenance"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	pool         = "spec.provider.workers[0]"
	imageVersion = fixture.Pool + "/machine/image/version"
	expired      = "/expirationDate = 2020-01-01T00:00:00Z"
)

// exported has what a garden adds to a Shoot, and refers to objects that only a garden has.
var exported = shoot.With("/metadata/creationTimestamp = 2026-01-01T00:00:00Z", "/metadata/resourceVersion = '7'", "/metadata/generation = 3",
	"/metadata/annotations/authentication.gardener.cloud~1issuer = managed", "/spec/seedName = a", "/spec/dns/domain = demo.example.com",
	"/spec/resources = [{name: a, resourceRef: {apiVersion: v1, kind: Secret, name: a}}]",
	"/spec/kubernetes/kubeAPIServer/admissionPlugins = [{name: ImagePolicyWebhook, kubeconfigSecretName: a}]",
	"/status = {seedName: a, lastOperation: {type: Reconcile, state: Succeeded}}")

var _ = Describe("Gardener's plugins", func() {
	withArchitectures, withCapabilities := fakegarden.ProfileWithArchitectures(), fakegarden.ProfileWithCapabilities()

	It("need no seed, project, binding or Secret", func() {
		Expect(check(profile, exported)).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
		_, result := load(manifests{profile, exported}, shoot.With("/spec/credentialsBindingName = other", fixture.Pool+"/maximum = 9"))
		Expect(result.Findings).To(BeEmpty())
	})

	DescribeTable("refuse", func(edit, field string) {
		Expect(fields(check(profile.With("/spec/limits/maxNodesTotal = 4"), shoot.With(edit)).Findings)).To(ConsistOf(field))
	},
		Entry("an unknown region", "/spec/region = nowhere", "spec.region"),
		Entry("an unknown Kubernetes version", "/spec/kubernetes/version = 1.34.99", "spec.kubernetes.version"),
		Entry("a minor version that the profile lacks", "/spec/kubernetes/version = '1.33'", "spec.kubernetes.version"),
		Entry("a version that is none", "/spec/kubernetes/version = banana", "spec.kubernetes.version"),
		Entry("a pool's unknown Kubernetes version", fixture.Pool+"/kubernetes/version = 1.34.1", pool+".kubernetes.version"),
		Entry("an unknown machine type", fixture.Pool+"/machine/type = x", pool+".machine.type"),
		Entry("an unknown image", fixture.Pool+"/machine/image = {name: x}", pool+".machine.image.name"),
		Entry("an unknown image version", imageVersion+" = 1.2.3", pool+".machine.image.version"),
		Entry("a runtime that the image lacks", fixture.Pool+"/cri = {name: containerd, containerRuntimes: [{type: gvisor}]}", pool+".cri.containerRuntimes[0].type"),
		Entry("a reservation beyond the machine's memory", fixture.Pool+"/kubernetes/kubelet/kubeReserved/memory = 1Ti", pool+".kubernetes.kubelet"),
		Entry("more nodes than the profile's limit", "/spec/provider/workers/- = {name: c, minimum: 2, maximum: 2, machine: {type: c1-large-x86}}", "spec.provider.workers"),
		Entry("nodes in the range of the pods", "/spec/networking/nodes = 10.240.0.0/22", "spec.networking.pods"),
	)

	DescribeTable("refuse a pool with", func(profile fixture.Manifest, machine, field, message string) {
		Expect(check(profile, fakegarden.ShootOn(profile, machine)).Findings).To(ConsistOf(And(
			HaveField("Field", pool+".machine."+field), HaveField("Message", And(ContainSubstring(message), Not(ContainSubstring("31337")))))))
	},
		Entry("an architecture that the type lacks", withArchitectures, "{type: x86, architecture: arm64, image: {name: ubuntu}}", "type", "CPU architecture"),
		Entry("an image of another architecture", withArchitectures, "{type: arm, image: {name: debian, version: 12.0.2, providerConfig: {a: 31337}}}", "image", "CPU architecture"),
		Entry("no image, if the first image of a profile without capabilities does not suit it", withArchitectures, "{type: arm}", "image.name", "ubuntu"),
		Entry("a flavor that the type cannot boot", withCapabilities, "{type: old, image: {name: debian, version: 13.0.1}}", "image.version", "machine capabilities"),
	)

	It("name their findings together with all others", func() {
		Expect(fields(check(profile, shoot.With("/spec/region = x", "/spec/kubernetes/version = '1.33'", fixture.Pool+"/machine/type = x", fixture.Pool+"/minimum = 9",
			"/spec/provider/workers/1/machine/image/version = '7'", fixture.Firewall+"/size = x", "/metadata/name = "+strings.Repeat("x", 30))).Findings)).To(ConsistOf(
			"spec.region", "spec.kubernetes.version", pool+".machine.type", pool+".maximum", "spec.provider.workers[1].machine.image.version", "spec.provider.infrastructureConfig.firewall.size"))
	})

	DescribeTable("only warn of what a running shoot may keep, but refuse it in a new pool:", func(edit, field string) {
		retired := profile.With(edit)
		result := check(retired, exported)
		Expect(result.Findings).To(BeEmpty())
		Expect(fields(result.Warnings)).To(ConsistOf(pool + field))

		_, result = load(manifests{exported}, retired, exported.With(fixture.Pool+"/maximum = 9"))
		Expect(result).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
		_, result = load(manifests{exported}, retired, exported.With(fixture.Pool+"/name = other"))
		Expect(fields(result.Findings)).To(ConsistOf(pool + field))
	},
		Entry("an expired image", "/spec/machineImages/0/versions/0"+expired, ".machine.image.version"),
		Entry("an unusable type", "/spec/machineTypes/0/usable = false", ".machine.type"),
	)

	DescribeTable("choose for a pool", func(profile fixture.Manifest, machine, wanted string) {
		inputs, _ := load(nil, profile, fakegarden.ShootOn(profile, machine))
		Expect(fakegarden.MachineOf(inputs.Shoots[0].Shoot)).To(Equal(wanted))
	},
		Entry("a supported version before a higher, deprecated one", withArchitectures, "{type: x86}", "amd64 debian 12.0.2"),
		Entry("arm64 and its image by the type's capabilities", withCapabilities, "{type: arm}", "arm64 ubuntu 12.0.1"),
		Entry("a build for the version of in-place pools", withArchitectures, "{type: x86, image: {name: debian, version: '12.0'}}", "amd64 debian 12.0.2"),
	)

	It("give an old Shoot that they refuse all other defaults, and nothing that only a creation gets", func() {
		outdated := shoot.With("/spec/kubernetes/version = '1.33'", fixture.Pool+"/machine/image/name = gone", "/spec/provider/workers/1/machine/image/version")
		inputs, result := load(manifests{outdated}, profile, outdated)
		Expect(result.Findings).To(BeEmpty())
		old := inputs.Shoots[0].Old
		Expect(old.Spec.Kubernetes.Kubelet.KubeReserved).NotTo(BeNil())
		Expect(old.Spec.Provider.Workers[1].Machine.Image.Version).To(HaveValue(Equal("24.4.20260901")))
		Expect(old.Annotations).To(HaveLen(1))
		Expect(fixture.Raw(inputs.Shoots[0].Spec).Raw).To(MatchJSON(fixture.Raw(old.Spec).Raw))
	})

	It("let a Shoot switch only to a profile of the same parent", func() {
		profiles := manifests{profile, profile.With("/metadata/name = other"), fakegarden.NamespacedProfile()}
		_, result := load(manifests{shoot}, append(profiles, shoot.With("/spec/cloudProfile = {kind: NamespacedCloudProfile, name: own}"))...)
		Expect(result.Findings).To(BeEmpty())
		_, result = load(manifests{shoot}, append(profiles, shoot.With("/spec/cloudProfile/name = other"))...)
		Expect(fields(result.Findings)).To(ConsistOf("spec.cloudProfile"))
	})

	It("survive a profile that no garden would store", func() {
		broken := profile.With("/spec/machineImages/0/versions/- = {version: x}", "/spec/machineImages/1/versions/0/kubeletVersionConstraint = '?'")
		Expect(check(broken, shoot.With(imageVersion)).Findings).To(ContainElement(HaveField("Kind", "CloudProfile")))
	})

	It("do not compute with a volume's size", func() {
		Expect(fields(check(profile.With("/spec/volumeTypes = [{name: a, class: a, minSize: 1Gi}]"), shoot.With(fixture.Pool+"/volume = {type: a, size: '1e2000000000'}")).Findings)).To(
			ContainElement(pool + ".volume"))
	})
})

var _ = Describe("A maintenance's admission of a loaded Shoot", func() {
	withOlder := profile.With("/spec/kubernetes/versions/- = {version: 1.33.5}", "/spec/machineImages/0/versions/0"+expired)
	admit := func(m fixture.Manifest, edits ...string) error {
		inputs, _ := load(nil, withOlder, m)
		stored := inputs.Shoots[0]
		before := fixture.Manifest(fixture.Raw(stored.Shoot).Raw)
		err := maintenance.Admit(inputs.Policy, fakegarden.Decode[gardencorev1beta1.Shoot](before.With(edits...)), stored.Shoot, stored.Profile)
		Expect(fixture.Raw(stored.Shoot).Raw).To(MatchJSON(string(before)))
		return err
	}
	const upgrade = "/spec/kubernetes/version = 1.35.4"
	onOlder := shoot.With("/spec/kubernetes/version = 1.33.5")

	DescribeTable("accepts", func(m fixture.Manifest, edits ...string) { Expect(admit(m, edits...)).To(Succeed()) },
		Entry("an upgrade of a manifest without a namespace", shoot.With("/metadata/namespace"), upgrade),
		Entry("an upgrade of an export", exported, upgrade),
		Entry("a forced update to an expired image", shoot.With(imageVersion+" = 12.0.20260601"), imageVersion+" = 12.0.20260901"),
		Entry("an upgrade that ends cloudProfileName", onOlder.With("/spec/cloudProfile", "/spec/cloudProfileName = metal"), "/spec/kubernetes/version = 1.34.3"),
		Entry("a rotation", shoot, "/metadata/annotations/gardener.cloud~1operation = rotate-ca-start"),
		Entry("what the stored Shoot has wrong as well", shoot.With("/spec/credentialsBindingName", fixture.Firewall+"/image = gone"), upgrade),
	)

	DescribeTable("refuses", func(m fixture.Manifest, edit, field string) {
		Expect(admit(m, edit)).To(MatchError(ContainSubstring(field + ": ")))
	},
		Entry("a skipped minor version", onOlder, upgrade, "spec.kubernetes.version"),
		Entry("a SecretBinding in a version that has none", onOlder.With("/spec/credentialsBindingName", "/spec/secretBindingName = metal"), "/spec/kubernetes/version = 1.34.3", "spec.secretBindingName"),
		Entry("a version that the profile lacks", shoot, "/spec/kubernetes/version = 1.34.9", "spec.kubernetes.version"),
		Entry("what our rules refuse", shoot, fixture.Infrastructure+"/projectID = other", "projectID"),
	)
})
