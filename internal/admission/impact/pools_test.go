package impact_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("An edit", func() {
	DescribeTable("of a pool", func(before, after edits, verdict string, causes ...string) {
		expectVerdict(predict(before, after)[0], verdict, causes)
	},
		Entry("that is none", nil, nil, "changes nothing"),
		Entry("that leaves out the Kubernetes version, for which Gardener takes the latest", nil, edits{"/spec/kubernetes/version"}, rolls, "spec.kubernetes.version"),
		Entry("that spells out Gardener's reservation", nil, edits{"/spec/kubernetes/kubelet/kubeReserved = {cpu: 80m, memory: 1Gi, pid: 20k}"}, "changes nothing"),
		Entry("that hides that reservation behind the pool's kubelet", nil, edits{pool + "/kubernetes/kubelet/maxPods = 50"}, rolls, "kubeReserved.cpu", "kubeReserved.memory", "kubeReserved.pid"),
		Entry("that spells out a default", nil, edits{pool + "/cri/name = containerd", pool + "/maxSurge = 1"}, "changes nothing"),
		Entry("to a patch version", edits{version + "1.34.1"}, edits{version + "1.34.3"}, "applies live", "spec.kubernetes.version"),
		Entry("to a label", nil, edits{pool + "/labels = {example.com/a: b}"}, "applies live", "workers[0].labels[example.com/a]"),
		Entry("to a larger minimum", nil, edits{pool + "/minimum = 3"}, "applies live; allocates up to 1 server of size c1-medium-x86", "minimum"),
		Entry("to a smaller minimum", nil, edits{pool + "/minimum = 1"}, "FREES up to 1 machine and wipes its disks", "minimum"),
		Entry("to no minimum, from a fixed size", edits{pool + "/minimum = 3"}, edits{pool + "/minimum = 0"}, "FREES up to 3 machines and wipes their disks", "minimum"),
		Entry("to a smaller minimum and maximum", nil, edits{pool + "/minimum = 0", pool + "/maximum = 1"}, "FREES 1 to 3 machines and wipes their disks", "minimum", "maximum"),
		Entry("to a smaller minimum in hibernation", edits{hibernated}, edits{pool + "/minimum = 1"}, "applies live", "minimum"),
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

		Entry("to a layout, beside a placement", nil, edits{layout + " = raid1", poolConfig + "/placement = Pool"}, rolls, "workers[0].providerConfig.filesystemLayout"),
		Entry("to another layout and image", edits{layout + " = raid1"}, edits{layout + " = raid0", imageVersion + "12.0.20260601"}, rolls, "filesystemLayout", "image.version"),
		Entry("that removes its layout", edits{layout + " = raid1"}, edits{poolConfig}, rolls, "filesystemLayout"),
		Entry("to a layout under the pin", edits{pin + " = ''"}, edits{layout + " = raid1"}, "applies live", "filesystemLayout"),
		Entry("to the rest of its providerConfig", edits{layout + " = raid1"},
			edits{poolConfig + " = {filesystemLayout: raid1, placement: Pool, powerCycleAfter: 15m, nodeTemplate: {capacity: {a.io/b: 1}}}"},
			"applies live", "providerConfig.placement", "providerConfig.powerCycleAfter", "providerConfig.nodeTemplate.capacity[a.io/b]"),
		Entry("that spells out its providerConfig", nil, edits{poolConfig + " = {kind: WorkerConfig, placement: Cluster}"}, "changes nothing"),
		Entry("that removes a providerConfig which we do not understand", edits{poolConfig + " = {filesystemLayout: 7, other: 1}"}, edits{poolConfig}, "changes nothing"),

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

		Entry("to hibernation", nil, edits{hibernated}, freesAll, "spec.hibernation.enabled"),
		Entry("to scheduled hibernation", nil, edits{nightly}, freesAll, "spec.hibernation.schedules"),
		Entry("from a yearly to a nightly hibernation", edits{yearly}, edits{nightly}, freesAll, "spec.hibernation.schedules"),
		Entry("that does so while the shoot sleeps", edits{yearly, hibernated}, edits{nightly}, freesAll, "spec.hibernation.schedules"),
		Entry("to another time zone for it", edits{nightly}, edits{"/spec/hibernation/schedules/0/location = Asia/Tokyo"}, freesAll, "spec.hibernation.schedules"),
		Entry("that spells out its time zone", edits{nightly}, edits{"/spec/hibernation/schedules/0/location = UTC"}, "changes nothing"),
		Entry("to another hour for the wake-up", edits{nightly}, edits{"/spec/hibernation/schedules/0/end = '0 7 * * *'"}, "changes nothing"),
		Entry("that removes one of two schedules", edits{nightly, "/spec/hibernation/schedules/- = {start: '0 12 24 12 *'}"}, edits{nightly}, "changes nothing"),
		Entry("to a schedule that never wakes a sleeping shoot", edits{hibernated}, edits{"/spec/hibernation/schedules = [{start: '0 20 * * *'}]"}, "changes nothing"),
		Entry("in hibernation", edits{hibernated}, edits{version + "1.35.4"}, "applies live", "spec.kubernetes.version"),
		Entry("at the wake-up", edits{hibernated}, edits{"/spec/hibernation", version + "1.35.4"}, "applies live; allocates 2 servers of size c1-medium-x86", "version", "hibernation.enabled"),
	)

	It("of a layout waits for the consent of protected nodes", func() {
		Expect(predict(nil, edits{layout + " = raid1"})[0].Protection).To(BeEquivalentTo("waits"))
	})

	It("that renames a pool frees it", func() {
		changes := predict(nil, edits{pool + "/name = renamed"})
		expectVerdict(changes[0], "allocates 2 servers of size c1-medium-x86", nil)
		expectVerdict(changes[1], "FREES 2 to 3 machines and wipes their disks", edits{"spec.provider.workers"})
	})

	It("takes the pin that takeover-check prints, and still predicts for the firewall", func() {
		changes := predict(nil, edits{pin + " = ''", ownHash + "abcde", firewall + "/networks/- = dmz"})
		expectVerdict(changes[0], "changes nothing", nil)
		Expect(changes[0].Notes).To(ConsistOf(ContainSubstring(`unless the pool runs with the hash "abcde"`)))
		expectVerdict(changes[1], rollsOnce, edits{"networks"})
	})

})

var _ = Describe("A pool's edited labels", func() {
	const label = pool + "/labels/a = b"
	mention := ContainElement(ContainSubstring("edited labels"))

	It("get a note only if a roll keeps them from the old nodes", func() {
		Expect(predict(nil, edits{label, version + "1.35.4"})[0].Notes).To(mention)
		Expect(predict(nil, edits{label})[0].Notes).NotTo(mention)
		Expect(predict(nil, edits{version + "1.35.4"})[0].Notes).NotTo(mention)
	})
})
