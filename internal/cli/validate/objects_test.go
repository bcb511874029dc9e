package validate_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// The rules that validate shares with admission are tested in internal/admission/validation.
var _ = Describe("Without a garden", func() {
	It("has nothing to say about the examples", func() {
		inputs, result := validate.Load(options("", fixture.Examples()), nil)
		Expect(result).To(And(HaveField("Errors", BeEmpty()), HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
		Expect(inputs.Shoots).To(And(HaveLen(6), HaveEach(HaveField("Spec.Kubernetes.KubeControllerManager.NodeCIDRMaskSize", HaveValue(BeEquivalentTo(23))))))
	})

	It("checks a Shoot without its profile as far as possible, and says so", func() {
		sparse := shoot.With(fixture.Firewall+"/image", fixture.Firewall+"/size", fixture.Pool+"/machine/image", "/spec/networking", "/metadata/namespace", `/spec/kubernetes/version = "1.34"`)
		result := check(sparse)
		Expect(result.ExitCode()).To(Equal(validate.ExitValid))
		Expect(result.Warnings).To(ConsistOf(HaveField("Message", ContainSubstring(`CloudProfile "metal" is not among the inputs`))))

		Expect(fields(check(sparse.With(fixture.Firewall+"/networks = []", fixture.Pool+"/minimum = 9")).Findings)).To(ConsistOf(
			"spec.provider.infrastructureConfig.firewall.networks", "spec.provider.workers[0].maximum"))
	})

	It("finds what is wrong in any Kubernetes version if nothing tells the version", func() {
		Expect(fields(check(shoot.With("/spec/kubernetes", fixture.Pool+"/minimum = 9", "/spec/credentialsBindingName", "/spec/secretBindingName = metal")).Findings)).To(
			ConsistOf("spec.provider.workers[0].maximum"))
	})

	It("defaults an edited export as well", func() {
		Expect(check(profile, shoot.With("/metadata/creationTimestamp = 2030-01-01T00:00:00Z", fixture.Firewall+"/image")).Findings).To(BeEmpty())
	})

	It("does not take misplaced credentials, or a binding without a provider, for someone else's", func() {
		Expect(fields(check(secret.With("/stringData", "/stringdata/metalAPIHMac = x")).Findings)).To(ConsistOf("stringdata", "data[metalAPIHMac]"))
		Expect(fields(check(binding.With("/provider"), fixture.FromYAML("{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: a}}")).Findings)).To(
			ConsistOf("provider.type", "provider.type"))
	})

	It("does not blame shoots for a profile that it could not decode", func() {
		result := check(profile.With("/spec/machineImages/0/versions/0/version = 12.0"), shoot)
		Expect(result.Findings).To(ConsistOf(HaveField("Kind", "CloudProfile")))
		Expect(fields(result.Warnings)).To(ConsistOf("spec.cloudProfile"))
	})

	It("takes the later of two different profiles of one name, and says so", func() {
		Expect(check(profile, profile, shoot).Warnings).To(BeEmpty())
		result := check(profile, profile.With(fixture.Installation+"/firewallImages = [other-1.0]"), shoot)
		Expect(fields(result.Warnings)).To(ConsistOf("metadata.name"))
		Expect(fields(result.Findings)).To(ConsistOf("spec.provider.infrastructureConfig.firewall.image"))
	})

	It("only warns of an expired version, which a running shoot may keep", func() {
		result := check(profile.With("/spec/kubernetes/versions/1/expirationDate = 2020-01-01T00:00:00Z", "/spec/kubernetes/versions/1/classification = deprecated"), shoot)
		Expect(result.Findings).To(BeEmpty())
		Expect(fields(result.Warnings)).To(ConsistOf("spec.kubernetes.version"))
	})

	It("accepts the fields that a garden may have behind a feature gate", func() {
		Expect(check(shoot.With(fixture.Pool+"/updateStrategy = AutoInPlaceUpdate", fixture.Pool+"/machine/image/version = '12.0'")).Findings).To(BeEmpty())
	})

	It("refuses a negative mask before Gardener computes with it", func() {
		Expect(fields(check(profile, shoot.With("/spec/kubernetes/kubeControllerManager/nodeCIDRMaskSize = -2000000000")).Findings)).To(
			ConsistOf("spec.kubernetes.kubeControllerManager.nodeCIDRMaskSize"))
	})

	It("checks the ControllerConfiguration", func() {
		Expect(check(config).ExitCode()).To(Equal(validate.ExitValid))
		Expect(fields(check(config.With("/firewallInternalPrefixes = [x]", "/unknown = 1", "/machineImages/0/version = 24.4")).Findings)).To(
			ConsistOf("firewallInternalPrefixes[0]", "unknown", "machineImages[0].version"))
	})

	It("only warns of a binding whose Secret is kept elsewhere", func() {
		result := check(binding)
		Expect(result.ExitCode()).To(Equal(validate.ExitValid))
		Expect(fields(result.Warnings)).To(ConsistOf("credentialsRef"))
	})

	DescribeTable("names a Secret's key as it is written, and never its value:", func(edit, field string) {
		result := check(secret.With("/stringData", edit), binding)
		Expect(fields(result.Findings)).To(ConsistOf(field))
		Expect(json.Marshal(result)).NotTo(ContainSubstring("31337"))
	},
		Entry("a token", "/stringData/metalAPIKey = s31337", "stringData[metalAPIKey]"),
		Entry("a key in the wrong case", "/stringData/metalAPIHmac = s31337", "data[metalAPIHMac]"),
		Entry("a number", "/stringData/metalAPIHMac = 31337", "stringData.metalAPIHMac"),
		Entry("plain text in data", "/data/metalAPIHMac = s-31337", "data.metalAPIHMac"),
		Entry("none of our keys", "/stringData/password = s31337", "credentialsRef"),
	)

	It("names a pull policy in the wrong case", func() {
		Expect(check(config.With("/imagePullPolicy = always")).Findings).To(ConsistOf(And(HaveField("Field", "imagePullPolicy"), HaveField("Message", ContainSubstring(`"Always"`)))))
	})

	It("names the type of a network or an extension in the wrong case", func() {
		Expect(fields(check(profile, shoot.With("/spec/networking/type = Calico", "/spec/extensions = [{type: Metal-Audit}]")).Findings)).To(
			ConsistOf("spec.networking.type", "spec.extensions[0].type"))
	})

	DescribeTable("names metadata that a garden would refuse:", func(edit, field string) {
		for _, m := range []fixture.Manifest{shoot, secret, binding, secretBinding} {
			Expect(fields(check(m.With(edit)).Findings)).To(HaveEach(field), string(m))
		}
	},
		Entry("a name", "/metadata/name = My_Name", "metadata.name"),
		Entry("no name", "/metadata/name", "metadata.name"),
		Entry("a namespace", "/metadata/namespace = Garden.Dev", "metadata.namespace"),
		Entry("a label", "/metadata/labels/team = a b", "metadata.labels"),
		Entry("an annotation", "/metadata/annotations/a b = c", "metadata.annotations"),
	)

	It("warns of a new Shoot whose name is too long for its project", func() {
		Expect(check(profile, shoot.With("/metadata/name = "+strings.Repeat("x", 18))).Warnings).To(BeEmpty())
		tooLong := shoot.With("/metadata/name = " + strings.Repeat("x", 19))
		Expect(fields(check(profile, tooLong).Warnings)).To(ConsistOf("metadata.name"))
		Expect(check(profile, tooLong.With("/metadata/creationTimestamp = 2030-01-01T00:00:00Z")).Warnings).To(BeEmpty())
	})
})
