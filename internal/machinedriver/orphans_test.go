package machinedriver_test

import (
	"context"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// addMachine adds "node-1". It leaves out the provider ID for an empty id, and so does addNode.
func addMachine(ctx context.Context, id string) *machinev1alpha1.Machine {
	GinkgoHelper()
	object := &machinev1alpha1.Machine{ObjectMeta: named("node-1")}
	if id != "" {
		object.Spec.ProviderID = providerID(id)
	}
	Expect(cluster.Create(ctx, object)).To(Succeed())
	return object
}

func addNode(ctx context.Context, name, id string) *corev1.Node {
	GinkgoHelper()
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if id != "" {
		object.Spec.ProviderID = "metal://" + fixture.Partition + "/" + id
	}
	Expect(cluster.Create(ctx, object)).To(Succeed())
	return object
}

// restartDriver makes it forget all but what is stored.
func restartDriver(shoot client.Client) {
	subject = machinedriver.New(metal.NewConnector(metal.DefaultTimeout), &events.FakeRecorder{}, cluster, shoot, machinedriver.Options{})
}

// collect is the worst that machine-controller-manager could do: with an empty cache, it asks to free every server.
func collect(ctx context.Context) {
	GinkgoHelper()
	Expect(list(ctx)).Error().NotTo(HaveOccurred())
	for _, server := range sim.Machines() {
		node = &machinev1alpha1.Machine{ObjectMeta: metav1.ObjectMeta{Name: *server.Allocation.Name}, Spec: machinev1alpha1.MachineSpec{ProviderID: providerID(*server.ID)}}
		Expect(remove(ctx)).To(Succeed())
	}
}

func expectKept(ctx context.Context, id string, verdict surplus.Verdict) {
	GinkgoHelper()
	Expect(allocatedIDs()).To(ContainElement(id))
	Expect(surplus.ReadKept(ctx, cluster, namespace)).To(ConsistOf(And(HaveField("ID", id), HaveField("Verdict", verdict))))
}

var _ = Describe("Orphan collection", func() {
	BeforeEach(setUp)
	BeforeEach(func(ctx SpecContext) {
		Expect(cluster.Create(ctx, &machinev1alpha1.MachineDeployment{ObjectMeta: named("default")})).To(Succeed())
	})

	It("keeps the old server of a preserved Machine that never became a node", func(ctx SpecContext) {
		preserved := addMachine(ctx, "")
		created, err := create(ctx)
		Expect(err).NotTo(HaveOccurred())
		id := metal.MachineIDOf(created.ProviderID)
		Expect(sim.Backdate(id, 24*time.Hour)).To(Succeed())
		kube.SetStatus(ctx, cluster, preserved, `{"currentStatus": {"phase": "Failed", "preserveExpiryTime": "2100-01-01T00:00:00Z"}}`)

		collect(ctx)

		Expect(allocatedIDs()).To(ConsistOf(id))
		Expect(surplus.ReadKept(ctx, cluster, namespace)).To(BeEmpty())
	})

	It("sees the cluster's workers under the IDs that the driver gave them, and nothing else", func(ctx SpecContext) {
		addMachine(ctx, "")
		created, err := create(ctx)
		Expect(err).NotTo(HaveOccurred())
		allocate("", "neighbour", neighbourTag)
		allocateFirewall("gate")
		Expect(list(ctx)).To(HaveField("MachineList", Equal(map[string]string{created.ProviderID: "node-1"})))

		collect(ctx)
		Expect(sim.Machines()).To(HaveLen(3))
		Expect(surplus.ReadKept(ctx, cluster, namespace)).To(BeEmpty())
	})

	It("frees a server that never became a node", func(ctx SpecContext) {
		allocate("", "late", ourTag)
		collect(ctx)
		Expect(sim.Machines()).To(BeEmpty())
	})

	DescribeTable("frees a duplicate, however old, of the server of", func(ctx SpecContext, claim func(ctx context.Context, id string)) {
		duplicate, id := allocate("", "node-1", ourTag), allocate("", "node-1", ourTag)
		Expect(sim.Backdate(duplicate, 48*time.Hour)).To(Succeed())
		claim(ctx, id)
		collect(ctx)
		Expect(allocatedIDs()).To(ConsistOf(id))
	},
		Entry("a Machine", func(ctx context.Context, id string) { addMachine(ctx, id) }),
		Entry("a Node", func(ctx context.Context, id string) { addNode(ctx, "node-1", id) }),
		Entry("a Machine whose Node metal-ccm cannot initialize", func(ctx context.Context, id string) {
			addMachine(ctx, id)
			addNode(ctx, "node-1", "")
		}),
	)

	DescribeTable("keeps and reports a server", func(ctx SpecContext, arrange func(ctx context.Context, id string), verdict surplus.Verdict) {
		id := allocate("", "node-1", ourTag)
		arrange(ctx, id)
		collect(ctx)
		expectKept(ctx, id, verdict)
		Expect(list(ctx)).To(HaveField("MachineList", Not(HaveKey(providerID(id)))))
	},
		Entry("that runs a Node", func(ctx context.Context, id string) { addNode(ctx, "node-1", id) }, surplus.HasNode),
		Entry("that runs a Node of another name", func(ctx context.Context, id string) { addNode(ctx, "renamed", id) }, surplus.HasNode),
		Entry("whose Node has no provider ID yet", func(ctx context.Context, _ string) { addNode(ctx, "node-1", "") }, surplus.HasNode),
		Entry("that runs the Node while the Machine names its duplicate", func(ctx context.Context, id string) {
			addNode(ctx, "node-1", id)
			addMachine(ctx, allocate("", "node-1", ourTag))
		}, surplus.HasNode),
		Entry("whose Node was deleted after an earlier collection", func(ctx context.Context, id string) {
			joined := addNode(ctx, "node-1", id)
			collect(ctx)
			Expect(cluster.Delete(ctx, joined)).To(Succeed())
			restartDriver(inmemory.Unreachable())
			collect(ctx)
			restartDriver(cluster)
		}, surplus.HadNode),
		Entry("whose Node was deleted after a search that came back empty", func(ctx context.Context, id string) {
			joined := addNode(ctx, "node-1", id)
			collect(ctx)
			sim.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Times: 1, Effect: metalsim.EmptyList()})
			_, _ = list(ctx) // Only what it leaves in the seed matters.
			Expect(cluster.Delete(ctx, joined)).To(Succeed())
		}, surplus.HadNode),
		Entry("whose Machine and Node went at once", func(ctx context.Context, id string) {
			node.Spec.ProviderID, node.Status.Conditions = providerID(id), []corev1.NodeCondition{{Type: corev1.NodeReady}}
			Expect(subject.CollectOrphansIfDue(ctx, namespace, []machinev1alpha1.Machine{*node})).To(Succeed())
		}, surplus.HadNode),
		Entry("that is old enough to have lost both unseen", func(_ context.Context, id string) { Expect(sim.Backdate(id, 2*time.Hour)).To(Succeed()) }, surplus.TooOld),
		Entry("while the shoot cannot be asked", func(context.Context, string) { restartDriver(inmemory.Unreachable()) }, surplus.Undecided),
		Entry("that is a duplicate, while the shoot cannot be asked", func(ctx context.Context, _ string) {
			addMachine(ctx, allocate("", "node-1", ourTag))
			restartDriver(inmemory.Unreachable())
		}, surplus.Undecided),
	)

	DescribeTable("keeps a server that only metal-ccm has tagged, and reports it until it is gone", func(ctx SpecContext, name string) {
		id := allocateTagged("", name, ourTag)
		collect(ctx)
		expectKept(ctx, id, surplus.Foreign)

		free(id)
		collect(ctx)
		Expect(surplus.ReadKept(ctx, cluster, namespace)).To(BeEmpty())
	},
		Entry("with a name", "by-hand"),
		Entry("without one", ""),
	)

	Describe("between machine-controller-manager's rounds", func() {
		BeforeEach(func(ctx SpecContext) {
			Expect(cluster.Create(ctx, class())).To(Succeed())
			Expect(cluster.Create(ctx, &corev1.Secret{ObjectMeta: named("cloudprovider"), Data: fixture.Credentials()})).To(Succeed())
		})

		It("frees the duplicate of a machine that is joining, and asks nothing for one that runs", func(ctx SpecContext) {
			id := allocate("", "node-1", ourTag)
			allocate("", "node-1", ourTag)
			machines := []machinev1alpha1.Machine{*addMachine(ctx, id)}

			sim.ResetCalls()
			machines[0].Status.CurrentStatus.Phase = machinev1alpha1.MachineRunning
			Expect(subject.CollectOrphansIfDue(ctx, namespace, machines)).To(Succeed())
			Expect(sim.Calls()).To(BeEmpty())

			machines[0].Status.CurrentStatus.Phase = machinev1alpha1.MachinePending
			Expect(subject.CollectOrphansIfDue(ctx, namespace, machines)).To(Succeed())
			Expect(allocatedIDs()).To(ConsistOf(id))
		})

		It("frees an allocation that arrives after its Machine has gone", func(ctx SpecContext) {
			release := make(chan struct{})
			sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Effect: metalsim.Late(release)})
			Expect(create(ctx)).Error().To(HaveOccurred())
			close(release)
			Expect(sim.Machines()).To(HaveLen(1))

			Expect(subject.CollectOrphansIfDue(ctx, namespace, nil)).To(Succeed())
			Expect(sim.Machines()).To(BeEmpty())
		})
	})
})
