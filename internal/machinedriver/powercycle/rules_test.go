package powercycle_test

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver/powercycle"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

func withShoot(change func(*gardencorev1beta1.Shoot)) func(context.Context) {
	return func(ctx context.Context) { setShoot(ctx, change) }
}

func withNode(change func(*corev1.Node)) func(context.Context) {
	return func(ctx context.Context) { edit(ctx, inShoot, getNode(ctx, "a"), change) }
}

func inPhase(phase machinev1alpha1.MachinePhase) func(context.Context) {
	return func(ctx context.Context) { setMachineStatus(ctx, "a", machinev1alpha1.CurrentStatus{Phase: phase}) }
}

func withConfig(raw string) func(context.Context) {
	return withShoot(func(s *gardencorev1beta1.Shoot) {
		s.Spec.Provider.Workers[0].ProviderConfig = &runtime.RawExtension{Raw: []byte(raw)}
	})
}

var _ = Describe("In a shoot of four nodes", func() {
	BeforeEach(func(ctx SpecContext) { startShoot(ctx, "a", "b", "c", "d") })

	It("only the caches are read while all are ready", func(ctx SpecContext) {
		cycler.Seed.Live, cycler.Shoot.Live = inmemory.Unreachable(), inmemory.Unreachable()
		syncAfter(ctx, time.Hour)
		Expect(sim.Calls()).To(BeEmpty())
	})

	It("an unready node is cycled after its time, twice in a row, across restarts of the driver", func(ctx SpecContext) {
		goDown(ctx, "a")
		syncAfter(ctx, after-time.Second)
		Expect(sim.Calls()).To(BeEmpty())
		syncAfter(ctx, time.Second)
		Expect(statusOf(ctx, "a")).To(MatchRegexp("^Cycled at .*: server " + servers["a"] + ", after 10m unready, attempt 1 of 2$"))
		restartDriver()
		syncAfter(ctx, 14*time.Minute)
		Expect(cycled()).To(Equal([]string{"a"}))
		syncAfter(ctx, time.Minute)
		restartDriver()
		syncAfter(ctx, 48*time.Hour)

		Expect(cycled()).To(Equal([]string{"a", "a"}))
		told := HaveExactElements(
			MatchRegexp("Normal PowerCycled .* attempt 1 of 2"), MatchRegexp("Normal PowerCycled .* attempt 2 of 2"),
			ContainSubstring("Warning PowerCycleWaiting Waiting: 2 power cycles in a row have not helped"))
		Expect(drain(ownEvents)).To(told)
		Expect(drain(seedEvents)).To(told)
	})

	It("an unusable value beside powerCycleAfter does not turn it off", func(ctx SpecContext) {
		withConfig(`{"powerCycleAfter":"10m","placement":"Rack"}`)(ctx)
		goDown(ctx, "a")
		syncAfter(ctx, after)
		Expect(cycled()).To(Equal([]string{"a"}))
	})

	It("the count starts again only after an hour of readiness", func(ctx SpecContext) {
		for range 3 {
			goDown(ctx, "a")
			syncAfter(ctx, after)
			comeBack(ctx, "a")
			syncAfter(ctx, 59*time.Minute)
		}
		Expect(cycled()).To(HaveLen(2))
		syncAfter(ctx, time.Minute)
		Expect(getMachine(ctx, "a").Annotations).To(BeEmpty())
		goDown(ctx, "a")
		syncAfter(ctx, after)
		Expect(cycled()).To(HaveLen(3))
	})

	It("a damaged count is used up", func(ctx SpecContext) {
		edit(ctx, seed, getMachine(ctx, "a"), func(m *machinev1alpha1.Machine) {
			m.Annotations = map[string]string{metalv1alpha1.GroupName + "/power-cycles": "null"}
		})
		goDown(ctx, "a")
		syncAfter(ctx, after)
		Expect(statusOf(ctx, "a")).To(ContainSubstring("have not helped"))
	})

	It("the next node waits until the last is back", func(ctx SpecContext) {
		goDown(ctx, "a", "b")
		syncAfter(ctx, after)
		Expect(statusOf(ctx, "b")).To(Equal("Waiting: node a is being power-cycled"))
		Expect(cycled()).To(Equal([]string{"a"}))
		comeBack(ctx, "a")
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a", "b"}))
	})

	It("a node that turns ready without a new boot is not back", func(ctx SpecContext) {
		setBootID := func(id string) {
			node := getNode(ctx, "a")
			node.Status.NodeInfo.BootID = id
			Expect(inShoot.Status().Update(ctx, node)).To(Succeed())
		}
		setBootID("old")
		goDown(ctx, "a", "b")
		syncAfter(ctx, after)
		comeBack(ctx, "a")
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a"}))
		setBootID("new")
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a", "b"}))
	})

	It("a request waits for the end of the owner's drain", func(ctx SpecContext) {
		pod := func(name, ownerKind string) *corev1.Pod {
			return &corev1.Pod{Spec: corev1.PodSpec{NodeName: "a"}, ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", Name: name, OwnerReferences: []metav1.OwnerReference{{Kind: ownerKind, Controller: new(true)}},
			}}
		}
		Expect(inShoot.Create(ctx, pod("agent", "DaemonSet"))).To(Succeed())
		Expect(inShoot.Create(ctx, pod("database", "StatefulSet"))).To(Succeed())
		withNode(func(n *corev1.Node) { n.Spec.Unschedulable = true })(ctx)
		ask(ctx, "a")
		syncAfter(ctx, 0)
		Expect(statusOf(ctx, "a")).To(ContainSubstring("finish its drain"))
		Expect(inShoot.Delete(ctx, pod("database", ""))).To(Succeed())
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a"}))
	})

	It("nodes that stay down take turns", func(ctx SpecContext) {
		goDown(ctx, "a", "b")
		for range 6 {
			syncAfter(ctx, 15*time.Minute)
		}
		Expect(cycled()).To(Equal([]string{"a", "b", "a", "b"}))
	})

	It("a cache that is behind causes no cycle", func(ctx SpecContext) {
		goDown(ctx, "a")
		cycler.Shoot.Cache = inmemory.Client(getNode(ctx, "a"), getNode(ctx, "b"), getNode(ctx, "c"), getNode(ctx, "d"))
		comeBack(ctx, "a")
		syncAfter(ctx, after)
		Expect(sim.Calls()).To(BeEmpty())
	})

	DescribeTable("the last node of an outage gets time to return", func(ctx SpecContext, begin, end func(context.Context)) {
		goDown(ctx, "a")
		begin(ctx)
		syncAfter(ctx, time.Hour)
		end(ctx)
		syncAfter(ctx, 4*time.Minute)
		Expect(cycled()).To(BeEmpty())
		syncAfter(ctx, time.Minute)
		Expect(cycled()).To(Equal([]string{"a"}))
	},
		Entry("of the firewall", func(ctx context.Context) { setFirewall(ctx, firewallv2.ConditionFalse) }, func(ctx context.Context) { setFirewall(ctx, firewallv2.ConditionTrue) }),
		Entry("of most nodes", func(ctx context.Context) { goDown(ctx, "b", "c") }, func(ctx context.Context) { comeBack(ctx, "b", "c") }),
	)

	DescribeTable("even a request waits", func(ctx SpecContext, arrange func(context.Context), reason string) {
		goDown(ctx, "a")
		arrange(ctx)
		syncAfter(ctx, after)
		ask(ctx, "a")
		syncAfter(ctx, after)
		Expect(sim.Calls()).To(BeEmpty())
		Expect(statusOf(ctx, "a")).To(And(HavePrefix("Waiting: "), ContainSubstring(reason)))
		Expect(getNode(ctx, "a").Annotations).To(HaveKey(metalv1alpha1.AnnotationPowerCycle))
	},
		Entry("while the firewall is down", func(ctx context.Context) { setFirewall(ctx, firewallv2.ConditionFalse) }, "firewall is down"),
		Entry("while most nodes are down", func(ctx context.Context) { goDown(ctx, "b", "c") }, "most nodes are down"),
		Entry("if it would take most nodes down", func(ctx context.Context) { comeBack(ctx, "a"); goDown(ctx, "b", "c"); withConfig("{}")(ctx) }, "would be down"),
		Entry("for a ready node in a roll", func(ctx context.Context) {
			comeBack(ctx, "a")
			withNode(func(n *corev1.Node) {
				n.Spec.Taints = []corev1.Taint{{Key: "deployment.machine.sapcloud.io/prefer-no-schedule"}}
			})(ctx)
		}, "rolled"),
		Entry("in a hibernation", withShoot(func(s *gardencorev1beta1.Shoot) {
			s.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)}
		}), "hibernated"),
		Entry("in the shoot's deletion", withShoot(func(s *gardencorev1beta1.Shoot) { s.DeletionTimestamp = new(metav1.Now()) }), "deleted"),
		Entry("before a migration", withShoot(func(s *gardencorev1beta1.Shoot) { s.Spec.SeedName, s.Status.SeedName = new("new"), new("old") }), "migrated"),
		Entry("in a restore", withShoot(func(s *gardencorev1beta1.Shoot) {
			s.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: gardencorev1beta1.LastOperationTypeRestore, State: gardencorev1beta1.LastOperationStateProcessing}
		}), "migrated"),
		Entry("in a scale-down", withNode(func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}} }), "draining"),
		Entry("in the drain for an in-place update", withNode(func(n *corev1.Node) {
			n.Labels = map[string]string{machinev1alpha1.LabelKeyNodeSelectedForUpdate: "true"}
		}), "in place"),
		Entry("in an in-place update", inPhase(machinev1alpha1.MachineInPlaceUpdating), "in place"),
		Entry("for a node that is joining", inPhase(machinev1alpha1.MachinePending), "not joined"),
	)

	DescribeTable("only a request cycles", func(ctx SpecContext, arrange func(context.Context)) {
		goDown(ctx, "a")
		arrange(ctx)
		syncAfter(ctx, time.Hour)
		Expect(sim.Calls()).To(BeEmpty())
		ask(ctx, "a")
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a"}))
	},
		Entry("a pool without the field", withShoot(func(s *gardencorev1beta1.Shoot) { s.Spec.Provider.Workers[0].ProviderConfig = nil })),
		Entry("a pool that was removed", withShoot(func(s *gardencorev1beta1.Shoot) { s.Spec.Provider.Workers[0].Name = "other" })),
		Entry("a pool whose configuration cannot be read", withConfig(`{"apiVersion":"metal.provider.extensions.gardener.cloud/v1alpha1","kind":"WorkerConfig","powerCycleAfter":7}`)),
		Entry("a cordoned node", withNode(func(n *corev1.Node) { n.Spec.Unschedulable = true })),
		Entry("a failed Machine", inPhase(machinev1alpha1.MachineFailed)),
		Entry("after a failed update", inPhase(machinev1alpha1.MachineInPlaceUpdateFailed)),
		Entry("a preserved Machine", func(ctx context.Context) {
			setMachineStatus(ctx, "a", machinev1alpha1.CurrentStatus{Phase: machinev1alpha1.MachineUnknown, PreserveExpiryTime: new(metav1.NewTime(now))})
		}),
		Entry("a ready node", func(ctx context.Context) { comeBack(ctx, "a") }),
	)

	It("one request is one cycle, and the next waits although the node still looks ready", func(ctx SpecContext) {
		ask(ctx, "a")
		ask(ctx, "b")
		syncAfter(ctx, 0)
		syncAfter(ctx, time.Minute)
		Expect(cycled()).To(Equal([]string{"a"}))
		Expect(getNode(ctx, "a").Annotations).To(ConsistOf(HaveSuffix("on request")))
		comeBack(ctx, "a")
		syncAfter(ctx, 0)
		syncAfter(ctx, time.Hour)
		Expect(cycled()).To(Equal([]string{"a", "b"}))
	})

	It("a request goes beyond the limit", func(ctx SpecContext) {
		goDown(ctx, "a")
		syncAfter(ctx, time.Hour)
		syncAfter(ctx, time.Hour)
		ask(ctx, "a")
		syncAfter(ctx, time.Hour)
		syncAfter(ctx, time.Hour)
		Expect(cycled()).To(HaveLen(3))
		Expect(powercycle.RecordOf(getMachine(ctx, "a")).Count).To(Equal(3))
	})

	It("a withdrawn request leaves nothing", func(ctx SpecContext) {
		setFirewall(ctx, firewallv2.ConditionFalse)
		ask(ctx, "a")
		syncAfter(ctx, 0)
		withNode(func(n *corev1.Node) { delete(n.Annotations, metalv1alpha1.AnnotationPowerCycle) })(ctx)
		setFirewall(ctx, firewallv2.ConditionTrue)
		syncAfter(ctx, time.Hour)
		Expect(cycled()).To(BeEmpty())
		Expect(getNode(ctx, "a").Annotations).To(BeEmpty())
	})

	DescribeTable("the annotation is ignored", func(ctx SpecContext, arrange func(context.Context), reason string) {
		ask(ctx, "a")
		arrange(ctx)
		syncAfter(ctx, time.Hour)
		Expect(sim.Calls()).To(BeEmpty())
		Expect(drain(ownEvents)).To(ConsistOf(ContainSubstring(reason)))
	},
		Entry("with another value", func(ctx context.Context) { annotate(ctx, "a", metalv1alpha1.AnnotationPowerCycle, "false") }, "not true"),
		Entry("if the pool has it", func(ctx context.Context) {
			edit(ctx, seed, getMachine(ctx, "a"), func(m *machinev1alpha1.Machine) { m.Spec.NodeTemplateSpec.Annotations = getNode(ctx, "a").Annotations })
		}, "comes from the pool"),
		Entry("if the pool had it", func(ctx context.Context) {
			annotate(ctx, "a", "node.machine.sapcloud.io/last-applied-anno-labels-taints", `{"metadata":{"annotations":{"`+metalv1alpha1.AnnotationPowerCycle+`":"true"}}}`)
		}, "comes from the pool"),
	)
})

var _ = DescribeTable("In a small shoot", func(ctx SpecContext, nodes, down, expected []string) {
	startShoot(ctx, nodes...)
	goDown(ctx, down...)
	syncAfter(ctx, after)
	Expect(cycled()).To(Equal(expected))
},
	Entry("the only node is cycled", []string{"a"}, []string{"a"}, []string{"a"}),
	Entry("one of two nodes is cycled", []string{"a", "b"}, []string{"b"}, []string{"b"}),
	Entry("two of two nodes are not", []string{"a", "b"}, []string{"a", "b"}, []string{}),
	Entry("two of three nodes are not", []string{"a", "b", "c"}, []string{"a", "b"}, []string{}),
)
