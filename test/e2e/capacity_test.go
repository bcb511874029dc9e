package e2e_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// addSize offers the shoot a size of which metal-api has just that many servers.
func (s *testShoot) addSize(servers int) (size string) {
	GinkgoHelper()
	size = "scarce-" + rand.String(5)
	s.sandbox.Metal.AddSize(metalsim.Size{ID: size})
	Expect(s.sandbox.Metal.AddMachines(partition, size, servers)).To(Succeed())
	s.UpdateManifests(func(m *sandbox.Manifests) {
		machineType := m.CloudProfile.Spec.MachineTypes[0].DeepCopy()
		machineType.Name = size
		m.CloudProfile.Spec.MachineTypes = append(m.CloudProfile.Spec.MachineTypes, *machineType)
	})
	return size
}

// expectDepleted runs a reconcile until the Worker reports the shortage.
func (s *testShoot) expectDepleted(ctx context.Context, message string) {
	GinkgoHelper()
	stalled, cancel := context.WithCancel(ctx)
	defer cancel()
	reconciled := inBackground(stalled, s.Reconcile)
	Eventually(ctx, lastError[extensionsv1alpha1.Worker](s)).Should(report(gardencorev1beta1.ErrorInfraResourcesDepleted, message))
	cancel()
	Expect(reconciled()).NotTo(Succeed())
}

var _ = Describe("Without a spare server,", Ordered, long, func() {
	var (
		s    *testShoot
		size string
	)
	deployment := func(ctx context.Context) *firewallv2.FirewallDeployment {
		return inSeed[firewallv2.FirewallDeployment](ctx, s, "shoot-firewall")
	}
	editFirewall := func(edit func(*metalv1alpha1.Firewall)) {
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { edit(&config.Firewall) })
	}
	BeforeAll(func(ctx SpecContext) {
		s = newShoot(ctx, landscape, example("forbidden"))
		size = s.addSize(1)
		editFirewall(func(config *metalv1alpha1.Firewall) { config.Size = size })
		landscape.Metal.ResetCalls()
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(landscape.Metal.Count(metalsim.PartitionCapacity)).To(BeZero())
	})

	It("a firewall says what its roll lacks, keeps serving, and holds no pool up", func(ctx SpecContext) {
		serving := s.allocations()["firewall"]
		editFirewall(func(config *metalv1alpha1.Firewall) { config.Image = "firewall-ubuntu-3.0.20260601" })
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Provider.Workers[0].Minimum = 2 })
		s.expectDepleted(ctx, "not enough servers of size "+size+" in partition partition-a: 1 more wanted (1 for the firewall), 0 free")
		Eventually(s.workerAllocations).Should(HaveLen(2))
		s.expectReadyNodes(ctx, 2)
		Expect(s.allocations()).To(HaveKeyWithValue("firewall", serving))
	})

	It("a firewall keeps its strategy until that roll is over, applies the rest, and says why", func(ctx SpecContext) {
		Eventually(ctx, deployment).Should(HaveField("Status.ReadyReplicas", 0))
		editFirewall(func(config *metalv1alpha1.Firewall) {
			config.UpdateStrategy, config.LogAcceptedConnections = metalv1alpha1.FirewallRecreate, true
		})
		reconciled := inBackground(ctx, s.Reconcile)
		Eventually(ctx, deployment).Should(And(HaveField("Spec.Template.Spec.LogAcceptedConnections", true), HaveField("Spec.Strategy", firewallv2.StrategyRollingUpdate)))
		Eventually(ctx, s.events).WithArguments("Worker").Should(ContainElement(event("FirewallStrategyKept", "Recreate waits", "RollingUpdate holds")))

		Expect(landscape.Metal.AddMachines(partition, size, 1)).To(Succeed())
		Expect(reconciled()).To(Succeed())
	})

	It("a firewall is replaced on its own server under Recreate", func(ctx SpecContext) {
		landscape.Metal.AddSizeReservation(metalsim.SizeReservation{PartitionID: partition, SizeID: size, ProjectID: "another", Amount: 1})
		editFirewall(func(config *metalv1alpha1.Firewall) { config.Image = "firewall-ubuntu-3.0.20260901" })
		landscape.Metal.ResetCalls()
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(slices.Compact(changes(landscape.Metal))).To(HaveExactElements(metalsim.FreeMachine, metalsim.AllocateFirewall))
		Expect(s.machines("firewall")).To(ConsistOf(HaveField("Allocation.Image.ID", HaveValue(HaveSuffix("20260901")))))
	})

	It("a worker outlasts its creation timeout, is tried again soon, and joins", func(ctx SpecContext) {
		const timeout = 20 * time.Second
		allow := inject(metalsim.AllocateMachine, 0, metalsim.Error(http.StatusUnprocessableEntity, "no machine available"))
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			pool := &shoot.Spec.Provider.Workers[0]
			pool.Minimum, pool.Maximum = 3, 3
			pool.MachineControllerManagerSettings = &gardencorev1beta1.MachineControllerManagerSettings{MachineCreationTimeout: &metav1.Duration{Duration: timeout}}
		})
		s.expectDepleted(ctx, "at the last attempt, but reports enough now")

		By("letting machine-controller-manager's next attempt extend the timeout and the token")
		var waiting machinev1alpha1.Machine
		Eventually(ctx, s.machineObjects).Should(ContainElement(And(
			HaveField("Annotations", HaveKey(machineclass.AnnotationServerWait)), HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineCrashLoopBackOff),
		), &waiting))
		Eventually(ctx, func(ctx context.Context) (expiries []string) {
			for _, secret := range list(ctx, s.Client, &corev1.SecretList{}, client.InNamespace(metav1.NamespaceSystem)).Items {
				if strings.Contains(string(secret.Data["description"]), waiting.Name) {
					expiries = append(expiries, string(secret.Data["expiration"]))
				}
			}
			return expiries
		}).Should(ConsistOf(WithTransform(func(expiry string) (time.Time, error) { return time.Parse(time.RFC3339, expiry) },
			BeTemporally(">", waiting.CreationTimestamp.Add(5*time.Minute)))))

		landscape.Metal.ResetCalls()
		allow()
		Eventually(ctx, s.machineObjects).Should(ContainElement(And(
			HaveField("Name", waiting.Name), HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineRunning),
		)))
		Expect(changes(landscape.Metal)).NotTo(ContainElement(metalsim.FreeMachine))
		Expect(s.Delete(ctx)).To(Succeed())
	})
})
