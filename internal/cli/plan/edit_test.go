package plan_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	version    = "/spec/kubernetes/version = "
	annotate   = "/metadata/annotations/"
	pool       = fixture.Pool
	firewall   = fixture.Firewall
	hibernated = "/spec/hibernation/enabled = true"

	rolls = "REPLACES 2 to 3 machines and wipes their disks; needs 1 spare server of size c1-medium-x86"
)

type edits = []string

// changesOf returns the changes, which end with the firewall's.
func changesOf(before, after edits) []impact.Change {
	GinkgoHelper()
	old := shoot.With(before...)
	result := planOf(fixture.Stream(old), profile, old.With(after...))
	verdicts, _, _ := strings.Cut(printed(result.WriteText), "  maintenance")
	Expect(result.Wipes).To(Equal(strings.Contains(verdicts, "REPLACES") || strings.Contains(verdicts, "FREES")))
	return result.Shoots[0].Changes
}

func expectVerdict(change impact.Change, verdict string, causes []string) {
	GinkgoHelper()
	Expect(change.Verdict()).To(Equal(verdict))
	var fields []OmegaMatcher
	for _, cause := range causes {
		fields = append(fields, HaveField("Field", HaveSuffix(cause)))
	}
	Expect(change.Causes).To(ConsistOf(fields))
}

var _ = Describe("An edit", func() {
	DescribeTable("of a pool", func(before, after edits, verdict string, causes ...string) {
		changes := changesOf(before, after)
		expectVerdict(changes[0], verdict, causes)
	},
		Entry("that leaves out the image", edits{pool + "/machine/image/version = 12.0.20260601"}, edits{pool + "/machine/image"}, "changes nothing"),
		Entry("that leaves out the image's version", edits{pool + "/machine/image/version = 12.0.20260601"}, edits{pool + "/machine/image/version"}, "changes nothing"),
		Entry("to a minor version, beside a label", nil, edits{version + "1.35.4", pool + "/labels/a = b"}, rolls, "spec.kubernetes.version"),
		Entry("to hibernation", nil, edits{hibernated}, "FREES 2 to 3 machines and wipes their disks", "spec.hibernation.enabled"),
	)

	It("of the firewall may ask for the newest image now", func() {
		changes := changesOf(nil, edits{annotate + "metal.provider.extensions.gardener.cloud~1update-firewall-image = now"})
		expectVerdict(changes[1], "REPLACES up to 1 machine; needs up to 1 spare server of size n1-medium-x86", edits{"update-firewall-image]"})
	})

	It("of the profile alone reaches the firewall", func() {
		newer := profile.With(fixture.Installation + "/firewallControllerVersions/- = {version: v2.6.0, url: 'https://example.com/c', classification: supported}")
		expectVerdict(planOf(fixture.Stream(profile, shoot), newer, shoot).Shoots[0].Changes[1], "applies live", edits{"spec.cloudProfile"})
	})

	DescribeTable("of the partition reaches the shoots that it isolates:", func(access, edit string, pool, firewall impact.Effect, note string) {
		isolated := shoot.With(fixture.ControlPlane + "/networkAccessType = " + access)
		changes := planOf(fixture.Stream(profile, isolated), profile.With(fixture.Isolation+edit)).Shoots[0].Changes
		Expect(changes).To(HaveExactElements(HaveField("Effect", pool), HaveField("Effect", firewall)))
		Expect(strings.Join(changes[0].Notes, "")).To(HavePrefix(note))
	},
		Entry("NTP", "restricted", "/ntpServers = [198.51.100.124]", impact.Live, impact.Live, "running nodes keep the old"),
		Entry("not a baseline shoot", "baseline", "/ntpServers = [198.51.100.124]", impact.None, impact.None, ""),
		Entry("a mirror", "restricted", "/registryMirrors/0/ip = 198.51.100.81", impact.Live, impact.Live, ""),
		Entry("the allowed networks", "forbidden", "/allowedNetworks/ingress/- = 203.0.113.0/24", impact.None, impact.Live, ""),
	)

	It("may correct a node network that the shoot was never given", func() {
		old := shoot.With("/spec/networking/nodes = 10.0.0.0/22")
		_, checked := load(fixture.Stream(old), profile, old.With("/spec/networking/nodes = 10.0.4.0/22"))
		Expect(checked.Findings).To(BeEmpty())
	})

	DescribeTable("that the garden would refuse has no plan:", func(before, after edits, field string) {
		old := shoot.With(before...)
		_, checked := load(fixture.Stream(old), profile, old.With(after...))
		Expect(checked.Findings).To(ContainElement(HaveField("Field", HaveSuffix(field))))
	},
		Entry("another size in place", inPlace, edits{pool + "/machine/type = c1-large-x86"}, "machine.type"),
		Entry("a switch to in place", nil, inPlace, "updateStrategy"),
		Entry("an image that cannot update in place", nil, edits{pool + " = {name: new, minimum: 1, maximum: 1, updateStrategy: AutoInPlaceUpdate, machine: {type: c1-large-x86, image: {name: ubuntu, version: 24.4.20260901}}}"}, "image.version"),
		Entry("another node network", edits{"/spec/networking/nodes = 10.0.0.0/22", "/status = {networking: {nodes: [10.0.0.0/22]}}"},
			edits{"/spec/networking/nodes = 10.0.4.0/22"}, "spec.networking.nodes"),
		Entry("a downgrade", nil, edits{version + "1.33.5"}, "spec.kubernetes.version"),
		Entry("another project", nil, edits{fixture.Infrastructure + "/projectID = other"}, "projectID"),
		Entry("five firewalls", nil, edits{firewall + "/replicas = 5"}, "replicas"),
	)

	It("is not compared with an old Shoot that cannot be read", func() {
		_, checked := load(fixture.Stream(shoot.With(pool+"/minimum = many")), profile, shoot)
		Expect(checked.Findings).To(ConsistOf(And(HaveField("File", HaveSuffix("old.yaml")), HaveField("Field", HaveSuffix("minimum")))))
		for _, old := range []string{"# nothing\n", "{", fixture.Stream(fixture.FromYAML("{apiVersion: v1, kind: List, items: []}"))} {
			_, checked = load(old, profile, shoot)
			Expect(checked.ExitCode()).NotTo(BeZero(), old)
		}
	})

	It("is not blocked by what has left the profile", func() {
		outdated := shoot.With(version+"1.34.0", pool+"/machine/image/version = 12.0.1")
		Expect(planOf(fixture.Stream(outdated), profile, outdated).Wipes).To(BeFalse())
	})

	It("finds the old Shoot if either leaves its namespace to kubectl, and names one that it does not find", func() {
		anywhere := shoot.With("/metadata/namespace")
		Expect(planOf(fixture.Stream(anywhere, profile), shoot).Shoots).To(ConsistOf(HaveField("New", false)))
		Expect(planOf(fixture.Stream(shoot), profile, anywhere).Shoots).To(ConsistOf(HaveField("New", false)))
		Expect(planOf(fixture.Stream(shoot), profile, shoot.With("/metadata/name = other"))).To(And(
			HaveField("Shoots", ConsistOf(HaveField("New", true))), HaveField("Warnings", ConsistOf(HaveField("Message", ContainSubstring("only among the old"))))))
		_, checked := load(fixture.Stream(shoot, shoot.With("/metadata/namespace = garden-other")), profile, anywhere)
		Expect(checked.Findings).To(ConsistOf(HaveField("Field", "metadata.namespace")))
	})

	DescribeTable("warns if it has to guess what the old Shoot runs with:", func(before, after edits, fields ...string) {
		var guessed []string
		for _, warning := range planOf(fixture.Stream(shoot.With(before...)), profile, shoot.With(after...)).Warnings {
			Expect(warning).To(And(HaveField("File", HaveSuffix("old.yaml")), HaveField("Message", HavePrefix("is taken to be"))))
			guessed = append(guessed, warning.Field)
		}
		Expect(guessed).To(ConsistOf(fields))
	},
		Entry("no Kubernetes version", edits{"/spec/kubernetes/version"}, edits{version + "1.35.4"}, "spec.kubernetes.version"),
		Entry("not for a patch version", edits{version + "'1.34'"}, nil),
		Entry("no image", edits{pool + "/machine/image"}, nil, "spec.provider.workers[0].machine.image.version"),
		Entry("a part of its version", edits{pool + "/machine/image/version = '12'"}, nil, "spec.provider.workers[0].machine.image.version"),
		Entry("not for an image that stays left out", edits{pool + "/machine/image"}, edits{pool + "/machine/image"}),
	)

	It("blames the old Shoot for a version that is none", func() {
		inputs, checked := load(fixture.Stream(shoot.With(version+"banana")), profile, shoot)
		Expect(checked.Findings).To(BeEmpty())
		Expect(errorOf(inputs)).To(MatchError(And(ContainSubstring("the old Shoot"), ContainSubstring("banana"))))
	})
})
