package e2e_test

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// powerCycleSpec needs a shoot with one node, and leaves that node without a server.
func powerCycleSpec(ctx context.Context, s *testShoot) {
	Expect(s.Reconcile(ctx)).To(Succeed())
	server, allocations := s.machines("machine")[0], s.workerAllocations()
	node := func(ctx context.Context) *corev1.Node {
		return read[corev1.Node](ctx, s.Client, client.ObjectKey{Name: *server.Allocation.Name})
	}
	haveReadiness := func(status corev1.ConditionStatus) OmegaMatcher {
		return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.NodeReady), HaveField("Status", status))))
	}
	haveStatus := func(prefix string) OmegaMatcher {
		return HaveField("Annotations", HaveKeyWithValue(metalv1alpha1.AnnotationPowerCycleStatus, MatchRegexp("^"+prefix)))
	}

	By("reviving a hung server")
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.Provider.Workers[0].ProviderConfig = fixture.Raw(metalv1alpha1.WorkerConfig{
			TypeMeta: metalv1alpha1.TypeMeta("WorkerConfig"), PowerCycleAfter: &metav1.Duration{Duration: 10 * time.Minute},
		})
	})
	Expect(s.Reconcile(ctx)).To(Succeed())
	Expect(landscape.Metal.HangMachine(*server.ID)).To(Succeed())
	Eventually(ctx, node).Should(haveReadiness(corev1.ConditionUnknown))
	Eventually(ctx, func(ctx context.Context) error { return s.backdateConditions(ctx, node(ctx)) }).Should(Succeed())

	Eventually(ctx, node).Should(And(haveStatus("Cycled at .* attempt 1 of 2"), haveReadiness(corev1.ConditionTrue)))
	Expect(s.workerAllocations()).To(Equal(allocations))
	Expect(landscape.Metal.Wipes(*server.ID)).To(BeZero())
	Eventually(ctx, s.events).WithArguments("Machine").Should(ContainElement(event("PowerCycled", *server.ID)))
	Eventually(ctx, func(ctx context.Context) []eventsv1.Event { return list(ctx, s.Client, &eventsv1.EventList{}).Items }).Should(
		ContainElement(And(HaveField("Reason", "PowerCycled"), HaveField("Regarding.Name", *server.Allocation.Name))))

	By("leaving a server alone that has passed to another owner")
	freeServer(*server.ID)
	Expect(landscape.Metal.Client().Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&models.V1MachineAllocateRequest{
		UUID: *server.ID, Name: "neighbour", Tags: []string{clusterIDKey + "=neighbour"}, Projectid: &s.project, Partitionid: new(partition),
		Sizeid: server.Size.ID, Imageid: server.Allocation.Image.ID, Networks: []*models.V1MachineAllocationNetwork{{Networkid: s.networks()[0].ID}},
	}), nil)).Error().NotTo(HaveOccurred())
	Expect(s.Client.Patch(ctx, node(ctx), kube.MergePatch(`{"metadata": {"annotations": {"`+metalv1alpha1.AnnotationPowerCycle+`": "true"}}}`))).To(Succeed())

	Eventually(ctx, node).Should(haveStatus("Refused at .* no longer belongs"))
	Expect(landscape.Metal.Count(metalsim.MachineDisk)).To(Equal(3))
	Expect(landscape.Metal.Count(metalsim.MachineCycle)).To(Equal(1))
	freeServer(*server.ID)
}

// backdateConditions lets the Node and the Firewalls have had their conditions for an hour.
func (s *testShoot) backdateConditions(ctx context.Context, node *corev1.Node) error {
	since := metav1.NewTime(time.Now().Add(-time.Hour))
	for _, fw := range list(ctx, s.sandbox.Seed, &firewallv2.FirewallList{}, client.InNamespace(s.Namespace)).Items {
		for i := range fw.Status.Conditions {
			fw.Status.Conditions[i].LastTransitionTime = since
		}
		if err := s.sandbox.Seed.Status().Update(ctx, &fw); err != nil {
			return err
		}
	}
	for i := range node.Status.Conditions {
		node.Status.Conditions[i].LastTransitionTime = since
	}
	return s.Client.Status().Update(ctx, node)
}
