package e2e_test

import (
	"context"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

func addSeed(ctx context.Context) *sandbox.Sandbox {
	GinkgoHelper()
	other, err := landscape.AddSeed(ctx, "seed-"+rand.String(5))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(other.Stop)
	DeferCleanup(expectNothingForbidden, other)
	return other
}

// migrateTo takes the shoot out of its seed and binds it to the destination. The next Reconcile restores it.
// The destination may be the same seed, which saves starting a second one.
func (s *testShoot) migrateTo(ctx context.Context, destination *sandbox.Sandbox) {
	GinkgoHelper()
	s.sandbox.Metal.ResetCalls()
	Expect(s.Migrate(ctx)).To(Succeed())
	Expect(changes(s.sandbox.Metal)).To(BeEmpty())
	s.expectNothingInSeed(ctx)
	destination.Receive(s.Shoot)
	s.sandbox = destination
}

// migrateWorker migrates the Worker alone, and waits until the provider has done so.
func (s *testShoot) migrateWorker(ctx context.Context) {
	GinkgoHelper()
	worker := func(ctx context.Context) *extensionsv1alpha1.Worker {
		return inSeed[extensionsv1alpha1.Worker](ctx, s, s.Name)
	}
	Expect(s.sandbox.Seed.Patch(ctx, worker(ctx), kube.MergePatch(`{"metadata": {"annotations": {"gardener.cloud/operation": "migrate"}}}`))).To(Succeed())
	Eventually(ctx, worker).WithTimeout(6 * time.Minute).Should(HaveField("Annotations", Not(HaveKey("gardener.cloud/operation"))))
}

func (s *testShoot) storedFirewalls(ctx context.Context) firewall.State {
	GinkgoHelper()
	state, err := firewall.ReadState(s.infrastructure(ctx))
	Expect(err).NotTo(HaveOccurred())
	return state
}

func (s *testShoot) firewalls(ctx context.Context) []firewallv2.Firewall {
	GinkgoHelper()
	return list(ctx, s.sandbox.Seed, &firewallv2.FirewallList{}, client.InNamespace(s.Namespace)).Items
}

// expectStall runs a reconcile until the Worker reports the error.
func (s *testShoot) expectStall(ctx context.Context, code gardencorev1beta1.ErrorCode, message string) {
	GinkgoHelper()
	stalled, cancel := context.WithCancel(ctx)
	defer cancel()
	reconciled := inBackground(stalled, s.Reconcile)
	Eventually(ctx, lastError[extensionsv1alpha1.Worker](s)).WithTimeout(4 * time.Minute).Should(report(code, message))
	cancel()
	Expect(reconciled()).NotTo(Succeed())
}

// keepFirewallObjectsChanging makes firewall-controller-manager reconcile every object again and again. It then puts back
// each finalizer that the provider has removed.
func (s *testShoot) keepFirewallObjectsChanging(ctx context.Context) (stop func()) {
	seed, namespace := s.sandbox.Seed, client.InNamespace(s.Namespace)
	return steps.Background(func(changing context.Context) {
		for changing.Err() == nil && ctx.Err() == nil {
			for _, objects := range []client.ObjectList{&firewallv2.FirewallDeploymentList{}, &firewallv2.FirewallSetList{}, &firewallv2.FirewallList{}} {
				// The objects vanish meanwhile.
				_ = seed.List(changing, objects, namespace)
				_ = meta.EachListItem(objects, func(object runtime.Object) error {
					return seed.Patch(changing, object.(client.Object), kube.MergePatch(fmt.Sprintf(`{"metadata": {"annotations": {"changed": %q}}}`, rand.String(8))))
				})
			}
			time.Sleep(time.Duration(rand.Intn(300)) * time.Millisecond)
		}
	})
}

var _ = Describe("A shoot that moves to another seed", Ordered, long, func() {
	const updatedImage = "firewall-ubuntu-3.0.20260901"
	var (
		s                       *testShoot
		other                   *sandbox.Sandbox
		nodes, authorities      []string
		firstFirewall, egressIP string
	)

	BeforeAll(func(ctx SpecContext) {
		other, s = addSeed(ctx), newShoot(ctx, landscape, example())
		egressIP = s.allocateIP("static")
		s.setEgressIPs(egressIP)
		s.addStrictAudit()
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.Firewall.Image = updatedImage })
		Expect(s.Reconcile(ctx)).To(Succeed())

		By("naming a firewall image that is older than the running one, as after an automatic update")
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Maintenance.TimeWindow = &gardencorev1beta1.MaintenanceTimeWindow{
				Begin: time.Now().UTC().Add(3 * time.Hour).Format("150405-0700"), End: time.Now().UTC().Add(4 * time.Hour).Format("150405-0700"),
			}
		})
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.Image, config.Firewall.AutoUpdateMachineImage = "firewall-ubuntu-3.0.20200101", true
		})
		Expect(s.Reconcile(ctx)).To(Succeed())
		nodes, authorities, firstFirewall = s.workerAllocations(), s.authorities(ctx), *s.machines("firewall")[0].Allocation.Name
	})

	It("stores its firewall, and frees nothing while firewall-controller-manager is busy", func(ctx SpecContext) {
		landscape.Metal.ResetCalls()
		defer s.keepFirewallObjectsChanging(ctx)()

		s.migrateWorker(ctx)

		Expect(s.storedFirewalls(ctx)).To(ConsistOf(HaveField("Name", firstFirewall)))
		Expect(s.firewalls(ctx)).To(BeEmpty())
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})

	It("leaves nothing in the old seed, not even a class secret with the old label", func(ctx SpecContext) {
		Expect(landscape.Seed.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: s.Namespace + "-large-older",
			Labels: map[string]string{"garden.sapcloud.io/purpose": "machineclass"}, Finalizers: []string{"machine.sapcloud.io/machine-controller"},
		}})).To(Succeed())
		// The API server still sends to the audit forwarder, since no reconcile follows this edit.
		s.setExtension(auditType, nil)

		s.migrateTo(ctx, other)
	})

	It("comes up with the same nodes, CAs and image behind one new firewall", func(ctx SpecContext) {
		Eventually(ctx, s.Reconcile).Should(Succeed())

		s.expectReadyNodes(ctx, 3)
		Expect(s.workerAllocations()).To(Equal(nodes))
		Expect(s.authorities(ctx)).To(ConsistOf(authorities))
		Expect(s.machines("firewall")).To(ConsistOf(HaveField("Allocation", And(
			HaveField("Name", HaveValue(Not(Equal(firstFirewall)))), HaveField("Image.ID", HaveValue(Equal(updatedImage)))))))
		Expect(s.networks()).To(HaveLen(1))
		Expect(s.ips()).To(HaveKeyWithValue(egressIP, ConsistOf(s.egressTag())))
		Expect(s.infrastructure(ctx).Status).To(And(HaveField("NodesCIDR", HaveValue(Equal(s.networks()[0].Prefixes[0]))), HaveField("ProviderStatus", Not(BeNil()))))
		s.expectFirewallToReport(ctx)
		s.expectInventory(ctx, everyShoot, withMetalLB, withLocalVolumes)
		Expect(s.WaitForConditions(ctx)).To(Succeed())
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectQuietReconcile(ctx)
		s.expectEvents(ctx, "Worker", event("FirewallAdopted", firstFirewall), event("FirewallRolling", firstFirewall))
	})
})
