package e2e_test

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

func (s *testShoot) machineObjects(ctx context.Context) []machinev1alpha1.Machine {
	GinkgoHelper()
	return list(ctx, s.sandbox.Seed, &machinev1alpha1.MachineList{}, client.InNamespace(s.Namespace)).Items
}

// allocationByName returns each worker's allocation, by the worker's name.
func (s *testShoot) allocationByName() map[string]string {
	allocated := map[string]string{}
	for _, server := range s.machines("machine") {
		allocated[*server.Allocation.Name] = *server.Allocation.Allocationuuid
	}
	return allocated
}

// forgetMachine removes a Machine from the saved state, as if the state were older than that worker.
func (s *testShoot) forgetMachine(name string) {
	GinkgoHelper()
	stored := s.State.Spec.Gardener
	data := &stored[slices.IndexFunc(stored, func(data gardencorev1beta1.GardenerResourceData) bool { return data.Type == "machine-state" })].Data
	state, err := shootstate.UnmarshalMachineState(data.Raw)
	Expect(err).NotTo(HaveOccurred())
	for _, deployment := range state.MachineDeployments {
		deployment.Machines = slices.DeleteFunc(deployment.Machines, func(machine machinev1alpha1.Machine) bool { return machine.Name == name })
	}
	data.Raw, err = shootstate.MarshalMachineState(state)
	Expect(err).NotTo(HaveOccurred())
}

var _ = Describe("A shoot that moves with troubled pools", Ordered, long, func() {
	var (
		s *testShoot
		// staying has the workers that are not due for deletion, by name.
		staying   map[string]string
		unhealthy string
	)
	setDiskPressure := func(ctx context.Context, status corev1.ConditionStatus) {
		GinkgoHelper()
		node := read[corev1.Node](ctx, s.Client, client.ObjectKey{Name: unhealthy})
		patch := client.MergeFrom(node.DeepCopy())
		node.Status.Conditions = append(node.Status.Conditions[:1], corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: status})
		Expect(s.Client.Status().Patch(ctx, node, patch)).To(Succeed())
	}
	machine := func(name string, phase machinev1alpha1.MachinePhase) OmegaMatcher {
		return And(HaveField("Name", name), HaveField("DeletionTimestamp", BeNil()), HaveField("Status.CurrentStatus.Phase", phase))
	}

	BeforeAll(func(ctx SpecContext) {
		m := example()
		removed := m.Shoot.Spec.Provider.Workers[0].DeepCopy()
		removed.Name, removed.Minimum = "removed", 1
		m.Shoot.Spec.Provider.Workers = append(m.Shoot.Spec.Provider.Workers, *removed)
		s = newShoot(ctx, landscape, m)
		Expect(landscape.Stock(m)).To(Succeed())
		Expect(s.Reconcile(ctx)).To(Succeed())

		By("rolling a pool as gardenlet does for the operation rollout-workers")
		before := s.workerAllocations()
		Expect(landscape.Seed.Patch(ctx, inSeed[machinev1alpha1.MachineDeployment](ctx, s, s.Namespace+"-large"),
			kube.MergePatch(`{"spec": {"template": {"metadata": {"annotations": {"rollout-workers": "yesterday"}}}}}`))).To(Succeed())
		Eventually(s.workerAllocations).Should(And(HaveLen(len(before)), Not(ConsistOf(before))))

		By("leaving one Machine in deletion, and a pool that the Shoot no longer has")
		for _, server := range s.machines("machine") {
			Expect(landscape.Metal.LockMachine(*server.ID)).To(Succeed())
		}
		// A set that finds two Machines alike picks one at random, and the other too if it looks again before the first is Terminating.
		leaving := &list(ctx, landscape.Seed, &machinev1alpha1.MachineList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"name": s.Namespace + "-default"}).Items[0]
		setPriority := func(priority string) {
			patch := client.MergeFrom(leaving.DeepCopy())
			metav1.SetMetaDataAnnotation(&leaving.ObjectMeta, machineutils.MachinePriority, priority)
			Expect(landscape.Seed.Patch(ctx, leaving, patch)).To(Succeed())
		}
		setPriority("2")
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			pools := shoot.Spec.Provider.Workers
			pools[0].Minimum, pools[0].Maximum = 1, 1
			// With this timeout, a restored Machine fails at once if machine-controller-manager takes it for a new one.
			pools[1].MachineControllerManagerSettings = &gardencorev1beta1.MachineControllerManagerSettings{MachineCreationTimeout: &metav1.Duration{Duration: time.Second}}
		})
		stalled, cancel := context.WithCancel(ctx)
		reconciled := inBackground(stalled, s.Reconcile)
		Eventually(ctx, s.machineObjects).Should(And(HaveLen(4), ContainElement(HaveField("Status.LastOperation.Description", ContainSubstring("locked")))))
		cancel()
		_ = reconciled()
		// With the default priority, only the provider's mark tells the next seed which Machine was leaving.
		setPriority("3")
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Provider.Workers = shoot.Spec.Provider.Workers[:2] })

		staying = s.allocationByName()
		for _, object := range s.machineObjects(ctx) {
			switch pool := object.Labels["name"]; {
			case object.DeletionTimestamp != nil, pool == s.Namespace+"-removed":
				delete(staying, object.Name)
			case pool == s.Namespace+"-large":
				unhealthy = object.Name
			}
		}
		Expect(staying).To(HaveLen(2))
		setDiskPressure(ctx, corev1.ConditionTrue)

		Expect(s.Migrate(ctx)).To(Succeed())
		landscape.Receive(s.Shoot)
		for _, server := range s.machines("machine") {
			Expect(landscape.Metal.UnlockMachine(*server.ID)).To(Succeed())
		}
	})

	It("does not start machine-controller-manager from a state that lacks a worker", func(ctx SpecContext) {
		saved := s.State.DeepCopy()
		s.forgetMachine(unhealthy)

		s.expectStall(ctx, gardencorev1beta1.ErrorInfraDependencies, "1 worker(s) that metal-api holds for this shoot: "+unhealthy)

		Expect(s.replicas(ctx, "machine-controller-manager")).To(BeZero())
		Expect(s.workerAllocations()).To(HaveLen(4))

		By("following the message")
		s.State = saved
		Expect(landscape.Seed.Status().Patch(ctx, inSeed[extensionsv1alpha1.Worker](ctx, s, s.Name), kube.MergePatch(`{"status": {"state": null}}`))).To(Succeed())
	})

	It("keeps the rolled pool and its unhealthy node, which has the health timeout to recover", func(ctx SpecContext) {
		stalled, cancel := context.WithCancel(ctx)
		// The flow may end on the Worker's earlier error, and the provider goes on without it. A second flow would stop
		// machine-controller-manager again, unless a MachineDeployment already reports replicas.
		restored := inBackground(stalled, s.Reconcile)
		defer func() { cancel(); _ = restored() }()

		Eventually(ctx, s.machineObjects).Should(ContainElement(
			And(machine(unhealthy, machinev1alpha1.MachineUnknown), HaveField("Status.Conditions", Not(BeEmpty())))))
		Eventually(ctx, func(ctx context.Context) (int32, error) {
			deployment := &machinev1alpha1.MachineDeployment{}
			err := landscape.Seed.Get(ctx, s.key(s.Namespace+"-large"), deployment)
			return deployment.Status.Replicas, err
		}).ShouldNot(BeZero())
		Consistently(ctx, s.machineObjects).WithTimeout(6 * time.Second).Should(ContainElement(machine(unhealthy, machinev1alpha1.MachineUnknown)))
	})

	It("frees only the workers that were due for deletion", func(ctx SpecContext) {
		setDiskPressure(ctx, corev1.ConditionFalse)

		Eventually(ctx, s.Reconcile).Should(Succeed())

		s.expectReadyNodes(ctx, 2)
		Expect(s.allocationByName()).To(Equal(staying))
		Expect(s.machineObjects(ctx)).To(ContainElement(machine(unhealthy, machinev1alpha1.MachineRunning)))
	})
})
