package e2e_test

import (
	"context"
	"net/http"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func (s *testShoot) hibernate(enabled bool) {
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: &enabled}
	})
}

// firewallAllocation identifies the allocation of the shoot's only firewall.
func (s *testShoot) firewallAllocation() string {
	GinkgoHelper()
	firewalls := s.machines("firewall")
	Expect(firewalls).To(HaveLen(1))
	return *firewalls[0].Allocation.Allocationuuid
}

func (s *testShoot) replicas(ctx context.Context, deployment string) int32 {
	GinkgoHelper()
	return *inSeed[appsv1.Deployment](ctx, s, deployment).Spec.Replicas
}

// firewallWrites counts the provider's attempts to write one of the shoot's firewall objects.
func (s *testShoot) firewallWrites() int {
	GinkgoHelper()
	requests, err := s.sandbox.ProviderRequests()
	Expect(err).NotTo(HaveOccurred())
	return len(slices.DeleteFunc(requests, func(request auditv1.Event) bool {
		target := request.ObjectRef
		return target == nil || target.Namespace != s.Namespace || target.APIGroup != firewallv2.GroupVersion.Group ||
			slices.Contains([]string{"get", "list", "watch"}, request.Verb)
	}))
}

// outage cuts off every client, metal-ccm too, until the spec ends or the returned function is called.
func outage() (end func()) {
	end = landscape.Metal.Inject(metalsim.Fault{Callers: metalsim.AllCallers, Effect: metalsim.RawReply(http.StatusBadGateway, "text/html", "<h1>Bad Gateway</h1>")})
	DeferCleanup(end)
	return end
}

var _ = Describe("A hibernating shoot", Ordered, long, func() {
	var (
		s                  *testShoot
		firewall, egressIP string
		writes             int
	)

	BeforeAll(func(ctx SpecContext) { s = newShoot(ctx, landscape, example("forbidden")) })
	BeforeEach(func() { landscape.Metal.ResetCalls() })

	It("gets only its network if it is created hibernated, and its firewall at the wake-up", func(ctx SpecContext) {
		s.hibernate(true)
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateNetwork))

		s.hibernate(false)
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.changesWithoutExcessReplicas(ctx)).To(HaveExactElements(metalsim.AllocateNetwork, metalsim.AllocateFirewall, metalsim.AllocateMachine))
		firewall, writes = s.firewallAllocation(), s.firewallWrites()
	})

	It("frees its nodes once an outage of metal-api has ended, and keeps its firewall", func(ctx SpecContext) {
		egressIP = s.allocateIP("static")
		s.setEgressIPs(egressIP)
		s.hibernate(true)
		endOutage := outage()
		hibernated := inBackground(ctx, s.Reconcile)

		Eventually(ctx, func(ctx context.Context) []machinev1alpha1.Machine {
			return list(ctx, landscape.Seed, &machinev1alpha1.MachineList{}, client.InNamespace(s.Namespace)).Items
		}).Should(HaveEach(HaveField("DeletionTimestamp", Not(BeNil()))))
		Expect(s.replicas(ctx, "firewall-controller-manager")).To(BeEquivalentTo(1))
		endOutage()
		// The Worker may have reported the outage meanwhile.
		_ = hibernated()
		Eventually(ctx, s.Reconcile).Should(Succeed())

		Expect(s.machines("machine")).To(BeEmpty())
		Expect(s.firewallAllocation()).To(Equal(firewall))
		Expect(s.replicas(ctx, "firewall-controller-manager")).To(BeZero())
		Expect(s.firewallWrites()).To(Equal(writes))
	})

	It("is reconciled in hibernation without metal-api, and holds changes back", func(ctx SpecContext) {
		outage()
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.LogAcceptedConnections, config.Firewall.AutoUpdateMachineImage = true, true
		})

		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(s.firewallWrites()).To(Equal(writes))
		Expect(s.ips()).To(HaveKeyWithValue(egressIP, BeEmpty()))
	})

	It("wakes up behind the same firewall, and applies the changes", func(ctx SpecContext) {
		s.hibernate(false)

		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectReadyNodes(ctx, 1)
		Expect(s.firewallAllocation()).To(Equal(firewall))
		Expect(s.changesWithoutExcessReplicas(ctx)).To(HaveExactElements(metalsim.UpdateIP, metalsim.AllocateMachine))
		Expect(s.firewallSpec(ctx)).To(And(HaveField("LogAcceptedConnections", true), HaveField("EgressRules", HaveLen(1))))
		Expect(s.policies(ctx)).To(ContainElement("allow-to-apiserver"))
		Expect(s.WaitForConditions(ctx)).To(Succeed())
	})

	It("power-cycles a hung server, but not one that has passed to another owner", func(ctx SpecContext) { powerCycleSpec(ctx, s) })

	It("is deleted in hibernation, and leaves nothing", func(ctx SpecContext) {
		s.hibernate(true)
		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(s.Delete(ctx)).To(Succeed())

		freeIP(egressIP)
		s.expectNothingLeft()
		s.expectNothingInSeed(ctx)
	})
})
