package plan_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	version   = "/spec/kubernetes/version = "
	annotate  = "/metadata/annotations/"
	operation = annotate + "gardener.cloud~1operation = "
	pin       = annotate + "cluster.metal-stack.io~1keep-worker-hash"
	ownHash   = annotate + "cluster.metal-stack.io~1use-worker-hash-default = "
	pool      = fixture.Pool
	firewall  = fixture.Firewall
	exported  = "/metadata/creationTimestamp = '2026-01-01T00:00:00Z'"
	nightly   = "/spec/hibernation/schedules = [{start: '0 20 * * *', end: '0 6 * * *'}]"
	asleep    = "/spec/hibernation/enabled = true"
	localDNS  = "/spec/systemComponents/nodeLocalDNS/enabled = true"

	rolls     = "REPLACES 2 to 3 machines and wipes their disks; needs 1 spare server of size c1-medium-x86"
	rollsOnce = "REPLACES 1 machine; needs 1 spare server of size n1-medium-x86"
)

type edits = []string

// judge returns the changes, which end with the firewall's.
func judge(before, after edits) []impact.Change {
	GinkgoHelper()
	old := shoot.With(before...)
	result := planOf(fixture.Stream(old), profile, old.With(after...))
	Expect(result.Wipes).To(Equal(strings.Contains(printed(result.WriteText), "REPLACES") || strings.Contains(printed(result.WriteText), "FREES")))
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
		changes := judge(before, after)
		expectVerdict(changes[0], verdict, causes)
	},
		Entry("that is none", nil, nil, "changes nothing"),
		Entry("that leaves out the image", edits{pool + "/machine/image/version = 12.0.20260601"}, edits{pool + "/machine/image"}, "changes nothing"),
		Entry("that leaves out the image's version", edits{pool + "/machine/image/version = 12.0.20260601"}, edits{pool + "/machine/image/version"}, "changes nothing"),
		Entry("that leaves out the Kubernetes version, for which Gardener takes the latest", nil, edits{"/spec/kubernetes/version"}, rolls, "spec.kubernetes.version"),
		Entry("that spells out Gardener's reservation", nil, edits{"/spec/kubernetes/kubelet/kubeReserved = {cpu: 80m, memory: 1Gi, pid: 20k}"}, "changes nothing"),
		Entry("that hides that reservation behind the pool's kubelet", nil, edits{pool + "/kubernetes/kubelet/maxPods = 50"}, rolls, "kubeReserved.cpu", "kubeReserved.memory", "kubeReserved.pid"),
		Entry("that spells out a default", nil, edits{pool + "/cri/name = containerd", pool + "/maxSurge = 1"}, "changes nothing"),
		Entry("to a patch version", edits{version + "1.34.1"}, edits{version + "1.34.3"}, "applies live", "spec.kubernetes.version"),
		Entry("to a label", nil, edits{pool + "/labels = {example.com/a: b}"}, "applies live", "workers[0].labels[example.com/a]"),
		Entry("to a larger minimum", nil, edits{pool + "/minimum = 3"}, "applies live; allocates up to 1 server of size c1-medium-x86", "minimum"),
		Entry("to a smaller minimum", nil, edits{pool + "/minimum = 1"}, "applies live", "minimum"),
		Entry("to a smaller maximum", nil, edits{pool + "/minimum = 1", pool + "/maximum = 1"}, "FREES 1 to 2 machines and wipes their disks", "maximum"),
		Entry("to a minor version, beside a label", nil, edits{version + "1.35.4", pool + "/labels/a = b"}, rolls, "spec.kubernetes.version"),
		Entry("to a minor version that the pool does not follow", edits{pool + "/kubernetes/version = 1.34.3"}, edits{version + "1.35.4"}, "changes nothing"),
		Entry("that lets the pool follow", edits{version + "1.35.4", pool + "/kubernetes/version = 1.34.3"}, edits{pool + "/kubernetes"}, rolls, "workers[0].kubernetes.version"),
		Entry("to an image, beside a patch version", edits{version + "1.34.1"}, edits{version + "1.34.3", pool + "/machine/image/version = 12.0.20260601"}, rolls, "image.version"),
		Entry("to a size, for which all servers must be free", nil, edits{pool + "/machine/type = c1-large-x86"},
			"REPLACES 2 to 3 machines and wipes their disks; needs 2 to 3 spare servers of size c1-large-x86", "machine.type"),
		Entry("to several settings of the kubelet", nil, edits{"/spec/kubernetes/kubelet = {maxPods: 100, cpuManagerPolicy: static, evictionHard: {memoryAvailable: 1Gi}, kubeReserved: {cpu: 1}}"},
			rolls, "kubelet.cpuManagerPolicy", "kubelet.evictionHard.memoryAvailable", "kubelet.kubeReserved.cpu"),
		Entry("to an empty object that Gardener hashes", nil, edits{"/spec/kubernetes/kubelet/evictionHard = {}"}, rolls, "workers[0]"),
		Entry("that hides the shoot's kubelet behind the pool's", edits{"/spec/kubernetes/kubelet/cpuManagerPolicy = static"}, edits{pool + "/kubernetes/kubelet/maxPods = 50"},
			rolls, "workers[0].kubernetes.kubelet.cpuManagerPolicy", "kubeReserved.cpu", "kubeReserved.memory", "kubeReserved.pid"),
		Entry("to node-local DNS", nil, edits{localDNS}, "applies live", "nodeLocalDNS.enabled"),
		Entry("to node-local DNS before 1.34", edits{version + "1.33.5"}, edits{localDNS}, rolls, "nodeLocalDNS.enabled"),
		Entry("with a surge in percent", edits{pool + "/maxSurge = 50%"}, edits{version + "1.35.4"},
			"REPLACES 2 to 3 machines and wipes their disks; needs 1 to 2 spare servers of size c1-medium-x86", "version"),
		Entry("without a surge", edits{pool + "/maxSurge = 0", pool + "/maxUnavailable = 1"}, edits{version + "1.35.4"},
			"REPLACES 2 to 3 machines and wipes their disks; needs no spare server", "version"),

		Entry("in place", inPlace, edits{version + "1.35.4"}, "updates in place", "spec.kubernetes.version"),
		Entry("in place by hand", edits{pool + "/updateStrategy = ManualInPlaceUpdate", imageVersion + "'12.0'"}, edits{version + "1.35.4"}, "updates in place", "spec.kubernetes.version"),
		Entry("in place with a surge", append(edits{pool + "/maxSurge = 1"}, inPlace...), edits{version + "1.35.4"},
			"REPLACES 1 machine and wipes its disks; needs 1 spare server of size c1-medium-x86", "version"),

		Entry("that starts a CA rotation", nil, edits{operation + "rotate-ca-start"}, rolls, "[gardener.cloud/operation]"),
		Entry("that starts one in the maintenance window", nil, edits{annotate + "maintenance.gardener.cloud~1operation = rotate-credentials-start"}, rolls, "[maintenance.gardener.cloud/operation]"),
		Entry("that starts one without the workers", nil, edits{operation + "rotate-ca-start-without-workers-rollout"}, "changes nothing"),
		Entry("beside a rotation that the garden has already", edits{operation + "rotate-ca-start", exported}, nil, "changes nothing"),
		Entry("of a file that asks for a rollout with each apply", edits{operation + "rollout-workers=default"}, nil, rolls, "operation]"),
		Entry("that asks for a rollout, pinned or not", edits{pin + " = ''"}, edits{operation + "rollout-workers=default"}, rolls, "operation]"),

		Entry("under the pin", nil, edits{pin + " = ''", version + "1.35.4"}, "applies live", "spec.kubernetes.version"),
		Entry("that removes a pin on an unknown hash", edits{pin + " = ''"}, edits{pin}, rolls, "keep-worker-hash]"),
		Entry("that removes a pin on another hash", edits{pin + " = ''", ownHash + "abcde"}, edits{pin}, rolls, "keep-worker-hash]"),

		Entry("to hibernation", nil, edits{asleep}, "FREES 2 to 3 machines and wipes their disks", "spec.hibernation.enabled"),
		Entry("to scheduled hibernation", nil, edits{nightly}, "FREES 2 to 3 machines and wipes their disks", "spec.hibernation.schedules"),
		Entry("to other hours for that", edits{nightly}, edits{"/spec/hibernation/schedules/0/start = '0 21 * * *'"}, "changes nothing"),
		Entry("in hibernation", edits{asleep}, edits{version + "1.35.4"}, "applies live", "spec.kubernetes.version"),
		Entry("at the wake-up", edits{asleep}, edits{"/spec/hibernation", version + "1.35.4"}, "applies live; allocates 2 servers of size c1-medium-x86", "version", "hibernation.enabled"),
	)

	It("that renames a pool frees it", func() {
		changes := judge(nil, edits{pool + "/name = renamed"})
		expectVerdict(changes[0], "allocates 2 servers of size c1-medium-x86", nil)
		expectVerdict(changes[1], "FREES 2 to 3 machines and wipes their disks", edits{"spec.provider.workers"})
	})

	DescribeTable("of the firewall", func(before, after edits, verdict string, causes ...string) {
		expectVerdict(judge(before, after)[1], verdict, causes)
	},
		Entry("that leaves out size and image", edits{firewall + "/image = firewall-ubuntu-3.0.20260601"}, edits{firewall + "/image", firewall + "/size"}, "changes nothing"),
		Entry("that spells out its defaults", nil, edits{firewall + "/replicas = 1", firewall + "/updateStrategy = RollingUpdate", firewall + "/controllerVersion = auto"}, "changes nothing"),
		Entry("that keeps a retired controller", edits{firewall + "/controllerVersion = v1.0.0"}, nil, "changes nothing"),
		Entry("to the order of its networks", edits{firewall + "/networks = [internet, dmz]"}, edits{firewall + "/networks = [dmz, internet]"}, "applies live", "firewall.networks"),
		Entry("to a timeout", nil, edits{firewall + "/firewallHealthTimeout = 10m"}, "applies live", "firewallHealthTimeout"),
		Entry("to SSH access", nil, edits{"/spec/provider/workersSettings/sshAccess/enabled = false"}, "applies live", "sshAccess.enabled"),
		Entry("to a network, beside a rule", nil, edits{firewall + "/networks/- = dmz", firewall + "/logAcceptedConnections = true"}, rollsOnce, "firewall.networks"),
		Entry("to an older patch", nil, edits{firewall + "/image = firewall-ubuntu-3.0.20260601"}, rollsOnce, "firewall.image"),
		Entry("to an older patch under automatic updates", edits{firewall + "/autoUpdateMachineImage = true"}, edits{firewall + "/image = firewall-ubuntu-3.0.20260601"}, "changes nothing"),
		Entry("to another seed", edits{"/spec/seedName = a"}, edits{"/spec/seedName = b"}, rollsOnce, "spec.seedName"),
		Entry("to more replicas", nil, edits{firewall + "/replicas = 3"}, "applies live; allocates 2 servers of size n1-medium-x86", "replicas"),
		Entry("to fewer replicas", edits{firewall + "/replicas = 3"}, edits{firewall + "/replicas"}, "FREES 2 machines", "replicas"),
		Entry("that rolls two", edits{firewall + "/replicas = 2"}, edits{firewall + "/networks/- = dmz"}, "REPLACES 2 machines; needs 2 spare servers of size n1-medium-x86", "networks"),
		Entry("that recreates it", nil, edits{firewall + "/updateStrategy = Recreate", firewall + "/networks/- = dmz"},
			"REPLACES 1 machine; takes the shoot OFFLINE; needs no spare server", "networks"),
		Entry("that drops Recreate, which stays, for another size", edits{firewall + "/updateStrategy = Recreate"}, edits{firewall + "/updateStrategy", firewall + "/size = c1-large-x86"},
			"REPLACES 1 machine; takes the shoot OFFLINE; needs 1 spare server of size c1-large-x86", "size"),
	)

	It("of the profile alone reaches the firewall", func() {
		newer := profile.With(fixture.Installation + "/firewallControllerVersions/- = {version: v2.6.0, url: 'https://example.com/c', classification: supported}")
		expectVerdict(planOf(fixture.Stream(profile, shoot), newer, shoot).Shoots[0].Changes[1], "applies live", edits{"spec.cloudProfile"})
	})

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

	It("is not judged against an old Shoot that cannot be read", func() {
		_, checked := load(fixture.Stream(shoot.With(pool+"/minimum = many")), profile, shoot)
		Expect(checked.Findings).To(ConsistOf(And(HaveField("File", HaveSuffix("old.yaml")), HaveField("Field", HaveSuffix("minimum")))))
		for _, old := range []string{"# nothing\n", "{", fixture.Stream(fixture.FromYAML("{apiVersion: v1, kind: List, items: []}"))} {
			_, checked = load(old, profile, shoot)
			Expect(checked.ExitCode()).NotTo(BeZero(), old)
		}
	})

	It("is not blocked by what the profile has retired", func() {
		retired := shoot.With(version+"1.34.0", pool+"/machine/image/version = 12.0.1")
		Expect(planOf(fixture.Stream(retired), profile, retired).Wipes).To(BeFalse())
	})

	It("finds the old Shoot if either leaves its namespace to kubectl, and tells of one that it does not find", func() {
		anywhere := shoot.With("/metadata/namespace")
		Expect(planOf(fixture.Stream(anywhere, profile), shoot).Shoots).To(ConsistOf(HaveField("New", false)))
		Expect(planOf(fixture.Stream(shoot), profile, anywhere).Shoots).To(ConsistOf(HaveField("New", false)))
		Expect(planOf(fixture.Stream(shoot), profile, shoot.With("/metadata/name = other"))).To(And(
			HaveField("Shoots", ConsistOf(HaveField("New", true))), HaveField("Warnings", ConsistOf(HaveField("Message", ContainSubstring("only among the old"))))))
		_, checked := load(fixture.Stream(shoot, shoot.With("/metadata/namespace = garden-other")), profile, anywhere)
		Expect(checked.Findings).To(ConsistOf(HaveField("Field", "metadata.namespace")))
	})

	It("takes the pin that takeover-check prints, and still judges the firewall", func() {
		changes := judge(nil, edits{pin + " = ''", ownHash + "abcde", firewall + "/networks/- = dmz"})
		expectVerdict(changes[0], "changes nothing", nil)
		Expect(changes[0].Notes).To(ConsistOf(ContainSubstring(`unless the pool runs with the hash "abcde"`)))
		expectVerdict(changes[1], rollsOnce, edits{"networks"})
	})

	It("that drops Recreate is told that it stays", func() {
		Expect(judge(edits{firewall + "/updateStrategy = Recreate"}, edits{firewall + "/updateStrategy"})[1].Notes).To(ConsistOf(HavePrefix("Recreate stays")))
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
		Expect(plan.Make(inputs, nil)).Error().To(MatchError(And(ContainSubstring("the old Shoot"), ContainSubstring("banana"))))
	})
})
