package e2e_test

import (
	"context"
	"net/http"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A shoot that moves in the middle of its rolls", Ordered, long, func() {
	var (
		s     *testShoot
		nodes []string
		// The rolls stall on these faults, which last across specs.
		allowFrees, allowWorkers func()
	)

	BeforeAll(func(ctx SpecContext) {
		m := example("forbidden")
		s = newShoot(ctx, landscape, m)
		Expect(landscape.Stock(m)).To(Succeed())
		Expect(s.Reconcile(ctx)).To(Succeed())
		nodes = s.workerAllocations()

		allowFrees = inject(metalsim.FreeMachine, 0, metalsim.Error(http.StatusUnprocessableEntity, "machine is locked"))
		allowWorkers = inject(metalsim.AllocateMachine, 0, metalsim.Error(http.StatusUnprocessableEntity, "no machine available"))
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.Image = "firewall-ubuntu-3.0.20260601"
		})
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Provider.Workers[0].Machine.Image.Version = new(olderDebian)
		})
		s.expectStall(ctx, gardencorev1beta1.ErrorInfraResourcesDepleted, "no free machine")
		Eventually(ctx, s.firewalls).Should(And(HaveLen(2), ContainElement(HaveField("DeletionTimestamp", Not(BeNil())))))
	})

	It("stops a machine-controller-manager that was started early, for as long as an adopted firewall draws the traffic", func(ctx SpecContext) {
		Expect(s.Migrate(ctx)).To(Succeed())
		landscape.Receive(s.Shoot)
		// gardenlet starts machine-controller-manager at once for a shoot whose wake-up has not finished.
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Status.IsHibernated = true })
		allowWorkers()
		stalled, cancel := context.WithCancel(ctx)
		restored := inBackground(stalled, s.Reconcile)

		Eventually(ctx, func(ctx context.Context) (int, error) {
			deployment := &firewallv2.FirewallDeployment{}
			err := landscape.Seed.Get(ctx, s.key("shoot-firewall"), deployment)
			return min(deployment.Status.ObservedRevision, deployment.Status.ReadyReplicas), err
		}).WithTimeout(5 * time.Minute).Should(Equal(1))

		Consistently(ctx, s.replicas).WithArguments("machine-controller-manager").WithTimeout(5 * time.Second).Should(BeZero())
		Expect(s.workerAllocations()).To(Equal(nodes))
		cancel()
		Expect(restored()).NotTo(Succeed())
	})

	It("finishes both rolls, and leaves no old machine", func(ctx SpecContext) {
		allowFrees()

		Eventually(ctx, s.Reconcile).WithTimeout(6 * time.Minute).Should(Succeed())

		Expect(s.machines("firewall")).To(HaveLen(1))
		Eventually(s.machines).WithArguments("machine").Should(ConsistOf(HaveField("Allocation.Image.ID", HaveValue(Equal("debian-"+olderDebian)))))
	})
})
