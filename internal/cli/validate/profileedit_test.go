package validate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A profile on both sides", func() {
	const (
		partition   = "spec.providerConfig.metalControlPlanes[production].partitions[partition-a]"
		withoutUsed = "/spec/machineImages/0/versions/0"
	)
	var (
		forbidden = shoot.With("/metadata/name = closed", fixture.ControlPlane+"/networkAccessType = forbidden")
		child     = fakegarden.NamespacedProfile().With("/spec/providerConfig/apiVersion = metal.provider.extensions.gardener.cloud/v1alpha1")
		onChild   = forbidden.With("/metadata/name = own", "/spec/cloudProfile = {kind: NamespacedCloudProfile, name: own}")
		newer     = profile.With(fixture.Installation + "/firewallImages/- = firewall-ubuntu-4.0")
	)
	firewallImages := func(p *validation.Profile) []string { return p.OfferIn("partition-a").FirewallImages }

	DescribeTable("is refused for", func(edit, field, message string) {
		fleet := manifests{shoot, forbidden, child, onChild}
		for _, alsoNew := range []manifests{nil, {forbidden}} {
			_, result := load(append(fleet, profile), append(alsoNew, profile.With(edit))...)
			Expect(result.Findings).To(ContainElement(And(HaveField("Kind", "CloudProfile"), HaveField("Field", field), HaveField("Message", ContainSubstring(message)))))
			Expect(result.Findings).NotTo(ContainElement(HaveField("Kind", "Shoot")))
		}
	},
		Entry("other DNS servers", fixture.Isolation+"/dnsServers = [198.51.100.1]", partition+".networkIsolation.dnsServers", "immutable"),
		Entry("cutting forbidden shoots off", fixture.Isolation+"/allowedNetworks/egress/1", partition+".networkIsolation.allowedNetworks.egress", "(garden-dev/closed, garden-dev/own)"),
		Entry("removing a partition in use", fixture.Installation+"/partitions = {}", partition, "(3, such as"),
		Entry("removing a Kubernetes version in use", "/spec/kubernetes/versions/1", "spec.kubernetes.versions", "in use by shoot 'garden-dev/closed' (and 2 more)"),
		Entry("removing an image version in use", withoutUsed, "spec.machineImages", "debian/12.0.20260901"),
	)

	It("is refused for a limit below a shoot's minimum", func() {
		_, result := load(manifests{profile, shoot, forbidden}, profile.With("/spec/limits/maxNodesTotal = 2"))
		Expect(result.Findings).To(ConsistOf(And(HaveField("Field", "spec.limits.maxNodesTotal"), HaveField("Message", HaveSuffix("(and 1 more)")))))
	})

	It("may keep a stored mistake, and retire what no shoot uses or what a shoot may keep", func() {
		stored := profile.With(fixture.Isolation + "/registryMirrors/0/port = -1")
		_, result := load(manifests{stored, shoot}, stored.With("/spec/machineImages/0/versions/1", fixture.Installation+"/firewallImages/0"), shoot)
		Expect(result.Findings).To(BeEmpty())
	})

	It("may drop a version that its Shoots can leave first", func() {
		_, result := load(manifests{profile, shoot}, profile.With(withoutUsed), shoot.With(imageVersion+" = 12.0.20260601"))
		Expect(result.Findings).To(BeEmpty())
		_, result = load(manifests{profile, shoot}, profile.With(withoutUsed+"/version = 12.0.20261001"), shoot.With(imageVersion+" = 12.0.20261001"))
		Expect(fields(result.Findings)).To(ConsistOf("spec.machineImages"), "the Shoot needs the new profile, and the profile needs the new Shoot")
	})

	It("brings its old Shoots into the plan, also through a NamespacedCloudProfile", func() {
		elsewhere := shoot.With("/metadata/name = elsewhere", "/spec/cloudProfile/name = other")
		inputs, result := load(manifests{profile, profile.With("/metadata/name = other"), child, shoot, onChild, elsewhere}, newer)
		Expect(result).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
		Expect(inputs.Shoots).To(HaveExactElements(HaveField("Name", "demo"), HaveField("Name", "own")))
		for _, s := range inputs.Shoots {
			Expect(s.Shoot).To(Equal(s.Old.Shoot))
			Expect(firewallImages(s.Profile)).To(ContainElement("firewall-ubuntu-4.0"))
			Expect(firewallImages(s.Old.Profile)).NotTo(ContainElement("firewall-ubuntu-4.0"))
		}
	})

	It("warns of a missing Shoot if the new side has others", func() {
		inputs, result := load(manifests{profile, shoot, forbidden}, newer, shoot)
		Expect(inputs.Shoots).To(HaveLen(2))
		Expect(result.Warnings).To(ConsistOf(And(HaveField("Name", "closed"), HaveField("Message", HavePrefix("is only among the old manifests")))))
	})

	It("is judged by Gardener's rules for a NamespacedCloudProfile, with the parent on the old side", func() {
		extended := child.With("/spec/machineImages = [{name: own, updateStrategy: patch, versions: [{version: 1.0.0, cri: [{name: containerd}], architectures: [amd64]}]}]")
		old := manifests{profile, extended, onChild.With(fixture.Pool + "/machine/image = {name: own, version: 1.0.0}")}
		inputs, result := load(old, extended.With(fixture.Installation+"/firewallImages/- = firewall-own-2.0"))
		Expect(result).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
		Expect(firewallImages(inputs.Shoots[0].Profile)).To(ContainElement("firewall-own-2.0"))

		for edit, field := range map[string]string{
			"/spec/machineImages":      "spec.machineImages",
			"/spec/parent/name = none": "spec.parent",
			"/spec/kubernetes/versions = [{version: 1.1.1, expirationDate: '2999-01-01T00:00:00Z'}]": "spec",
		} {
			_, result = load(old, extended.With(edit))
			Expect(fields(result.Findings)).To(ConsistOf(field), edit)
		}
	})
})
