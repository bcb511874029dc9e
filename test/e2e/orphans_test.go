package e2e_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// driverTag distinguishes what a machine driver has allocated from what metal-ccm has only tagged.
func (s *testShoot) driverTag() string { return "kubernetes.io/cluster=" + s.Namespace }

// allocateWorker bypasses the driver. Without user data, the server never becomes a node.
func (s *testShoot) allocateWorker(name string, tags ...string) *models.V1MachineResponse {
	GinkgoHelper()
	Expect(s.sandbox.Metal.AddMachines(partition, "c1-medium-x86", 1)).To(Succeed())
	reply, err := s.sandbox.Metal.Client().Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&models.V1MachineAllocateRequest{
		Name: name, Hostname: name, Tags: tags, Projectid: &s.project, Partitionid: new(partition), Sizeid: new("c1-medium-x86"),
		Imageid: new("debian-" + olderDebian), Networks: []*models.V1MachineAllocationNetwork{{Networkid: s.networks()[0].ID}},
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	return reply.Payload
}

func freeServer(id string) {
	GinkgoHelper()
	Expect(landscape.Metal.Client().Machine().FreeMachine(machine.NewFreeMachineParams().WithID(id), nil)).Error().NotTo(HaveOccurred())
}

func (s *testShoot) serverIDs() []string {
	var ids []string
	for _, server := range s.machines("machine") {
		ids = append(ids, *server.ID)
	}
	return ids
}

// expectStuckDeletion returns when the extension resource reports the error, which allows a force deletion.
func expectStuckDeletion[T any, P interface {
	*T
	extensionsv1alpha1.Object
}](ctx context.Context, s *testShoot, flow func(context.Context) error, message string) {
	GinkgoHelper()
	stalled, cancel := context.WithCancel(ctx)
	defer cancel()
	deleted := inBackground(stalled, flow)
	Eventually(ctx, lastError[T, P](s)).Should(And(Not(BeNil()),
		HaveField("Description", ContainSubstring(message)), HaveField("Codes", ContainElement(gardencorev1beta1.ErrorCleanupClusterResources))))
	cancel()
	Expect(deleted()).NotTo(Succeed())
}

var _ = Describe("A shoot with servers that have no Machine", Ordered, long, func() {
	var (
		s            *testShoot
		lost, byHand string
	)
	scaleMachineControllerManager := func(ctx context.Context, replicas int32) {
		GinkgoHelper()
		deployment := inSeed[appsv1.Deployment](ctx, s, "machine-controller-manager")
		patch := client.MergeFrom(deployment.DeepCopy())
		deployment.Spec.Replicas = &replicas
		Expect(landscape.Seed.Patch(ctx, deployment, patch)).To(Succeed())
		Eventually(ctx, func(ctx context.Context) []corev1.Pod {
			return list(ctx, landscape.Seed, &corev1.PodList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"role": "machine-controller-manager"}).Items
		}).Should(HaveLen(int(replicas)))
	}

	BeforeAll(func(ctx SpecContext) {
		m := small(example())
		s = newShoot(ctx, landscape, m)
		Expect(landscape.Stock(m)).To(Succeed())
	})

	It("frees the duplicate from a late allocation without waiting for machine-controller-manager's round", func(ctx SpecContext) {
		release := make(chan struct{})
		inject(metalsim.AllocateMachine, 1, metalsim.Late(release))
		Expect(s.Reconcile(ctx)).To(Succeed())
		node := s.workerAllocations()

		close(release)

		Eventually(ctx, s.events).WithArguments("Machine").Should(ContainElement(event("MachineFreed")))
		Eventually(s.workerAllocations).Should(Equal(node))
	})

	Describe("has a metal-ccm that", func() { cloudControllerSpecs(func() *testShoot { return s }) })

	It("keeps a node whose Machine the seed has lost, and a server that metal-ccm has tagged, and names both", func(ctx SpecContext) {
		scaleMachineControllerManager(ctx, 0)
		lost = s.serverIDs()[0]
		byHand = s.joinByHand(ctx, "by-hand")
		object := &s.machineObjects(ctx)[0]
		Expect(landscape.Seed.Patch(ctx, object, kube.MergePatch(`{"metadata": {"finalizers": null}}`))).To(Succeed())
		Expect(landscape.Seed.Delete(ctx, object)).To(Succeed())
		scaleMachineControllerManager(ctx, 1)

		Eventually(ctx, s.Conditions).Should(ContainElement(And(
			HaveField("Type", gardencorev1beta1.ShootEveryNodeReady), HaveField("Status", gardencorev1beta1.ConditionFalse),
			HaveField("Message", And(ContainSubstring("metalctl machine delete "+lost), ContainSubstring(byHand))))))
		Eventually(ctx, s.machineObjects).Should(ConsistOf(HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineRunning)))
		Expect(s.serverIDs()).To(ContainElements(lost, byHand))
	})

	It("is not reported as hibernated while that node is allocated", func(ctx SpecContext) {
		s.hibernate(true)

		s.expectStall(ctx, gardencorev1beta1.ErrorRetryableInfraDependencies, "leaves 1 worker(s) allocated: server "+lost)

		Expect(s.serverIDs()).To(ConsistOf(lost, byHand))
		s.hibernate(false)
		Eventually(ctx, s.Reconcile).Should(Succeed())
	})

	It("is not taken for deleted at another installation", func(ctx SpecContext) {
		By("preparing the next spec, since the deletion goes on by itself after this one")
		Expect(landscape.Seed.Patch(ctx, inSeed[corev1.Secret](ctx, s, s.className(ctx, "default")),
			kube.MergePatch(`{"stringData": {"metalAPIURL": "`+landscape.Metal.URL()+`/former"}}`))).To(Succeed())
		s.allocateWorker("late", s.clusterTag(), s.driverTag())
		before := s.workerAllocations()
		inject("", 0, metalsim.AnswerAs(fixture.StartOtherMetal()))

		expectStuckDeletion[extensionsv1alpha1.Worker](ctx, s, s.Delete, "does not know the shoot's project "+s.project)

		Expect(s.workerAllocations()).To(Equal(before))
		Expect(s.machineObjects(ctx)).To(ConsistOf(HaveField("DeletionTimestamp", BeNil())))
	})

	It("frees all its own in its deletion, also through a class with an outdated endpoint, and waits for the other", func(ctx SpecContext) {
		expectStuckDeletion[extensionsv1alpha1.Infrastructure](ctx, s, retried(s.Delete), "1 server(s) still have the tag "+s.clusterTag()+": "+byHand)
		Expect(s.serverIDs()).To(ConsistOf(byHand))

		freeServer(byHand)
		Eventually(ctx, s.Delete).Should(Succeed())
		s.expectNothingLeft()
	})
})
