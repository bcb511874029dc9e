package e2e_test

import (
	"context"
	"os"
	"slices"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// rollFirewalls does what the command in the health message does.
func (s *testShoot) rollFirewalls(ctx context.Context) {
	GinkgoHelper()
	for _, set := range list(ctx, s.sandbox.Seed, &firewallv2.FirewallSetList{}, client.InNamespace(s.Namespace)).Items {
		Expect(s.sandbox.Seed.Patch(ctx, &set, mergePatch(`{"metadata": {"annotations": {"`+firewallv2.RollSetAnnotation+`": "true"}}}`))).To(Succeed())
	}
}

// endSeedToken leaves what a new signing key leaves: the seed refuses the firewall's token, and the one in its Secret.
func (s *testShoot) endSeedToken(ctx context.Context) (ended string) {
	GinkgoHelper()
	secret := inSeed[corev1.Secret](ctx, s, "firewall-controller-seed-access-shoot-firewall")
	ended = string(secret.Data[corev1.ServiceAccountTokenKey])
	secret.Data[corev1.ServiceAccountTokenKey] = []byte("signed-with-a-former-key")
	Expect(s.sandbox.Seed.Update(ctx, secret)).To(Succeed())

	// The API server remembers a good token for ten seconds.
	config := *s.sandbox.SeedConfig
	config.BearerToken = ended
	asFirewall, err := client.New(&config, client.Options{Scheme: s.sandbox.Seed.Scheme(), Mapper: s.sandbox.Seed.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	Eventually(ctx, asFirewall.List).WithArguments(&firewallv2.FirewallList{}, client.InNamespace(s.Namespace)).Should(MatchError(ContainSubstring("Unauthorized")))
	return ended
}

var _ = Describe("A firewall's access to the seed", Ordered, ContinueOnFailure, long, func() {
	const rollCommand = " annotate --overwrite firewallsets --all firewall.metal-stack.io/roll-set=true"
	var (
		s       *testShoot
		running firewallv2.Firewall
	)
	BeforeAll(func(ctx SpecContext) {
		m := small(example())
		Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.FirewallHealthTimeout = &metav1.Duration{Duration: time.Second}
		})).To(Succeed())
		// The seed's address is the same for all its shoots, so these specs need a seed of their own.
		s = newShoot(ctx, startSandbox(ctx, sandbox.Options{Config: m.ControllerConfiguration}), m)
		Expect(s.Reconcile(ctx)).To(Succeed())
	})
	BeforeEach(func(ctx SpecContext) { running = s.firewalls(ctx)[0] })

	health := func(ctx context.Context) *gardencorev1beta1.Condition {
		return v1beta1helper.GetCondition(inSeed[extensionsv1alpha1.ControlPlane](ctx, s, s.Name).Status.Conditions, gardencorev1beta1.ShootSystemComponentsHealthy)
	}
	// checkNow spares the specs the wait for the provider's periodic check.
	checkNow := func(ctx context.Context) {
		GinkgoHelper()
		Expect(s.sandbox.Seed.Patch(ctx, inSeed[firewallv2.FirewallDeployment](ctx, s, "shoot-firewall"),
			mergePatch(`{"metadata": {"annotations": {"`+firewallv2.ReconcileAnnotation+`": "true"}}}`))).To(Succeed())
	}
	publishAddress := func(ctx context.Context, address string) (former string) {
		GinkgoHelper()
		published := read[corev1.ConfigMap](ctx, s.sandbox.Seed, client.ObjectKey{Namespace: "garden", Name: "seed-api-server"})
		former, published.Data["url"] = published.Data["url"], address
		Expect(s.sandbox.Seed.Update(ctx, published)).To(Succeed())
		checkNow(ctx)
		return former
	}
	expectReplacement := func(ctx context.Context) {
		GinkgoHelper()
		Eventually(ctx, s.firewalls).Should(ConsistOf(And(
			HaveField("Name", Not(Equal(running.Name))),
			Satisfy(func(fw firewallv2.Firewall) bool {
				return firewallv2.EvaluateFirewallStatus(&fw, 0, 0).Result == firewallv2.FirewallStatusReady
			}),
		)))
		Expect(s.machines("firewall")).To(HaveLen(1))
	}

	It("is renewed after its token has ended, and the health check names the firewall that needs a roll", func(ctx SpecContext) {
		tenancy := s.firewallTenancy()
		token := s.endSeedToken(ctx)
		checkNow(ctx)
		Eventually(ctx, health).WithTimeout(90 * time.Second).Should(And(Not(BeNil()), HaveField("Status", gardencorev1beta1.ConditionFalse), HaveField("Message", And(
			ContainSubstring("Firewall "+running.Name+" has lost its access to the seed"), ContainSubstring("kubectl -n "+s.Namespace+rollCommand),
		))))
		Expect(s.firewallTenancy()).To(Equal(tenancy))

		By("rolling it after the token has ended once more, unseen by the provider")
		s.endSeedToken(ctx)
		s.rollFirewalls(ctx)
		expectReplacement(ctx)

		Expect(s.events(ctx, "FirewallDeployment")).To(And(ContainElement(event("FirewallAccessRenewed", "token")), Not(ContainElement(ContainSubstring(token)))))
		Expect(os.ReadFile(s.sandbox.Provider.LogFile)).NotTo(ContainSubstring(token))
	})

	It("is renewed before an edit rolls the firewall", func(ctx SpecContext) {
		s.endSeedToken(ctx)
		s.sandbox.Metal.ResetCalls()
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.Image = "firewall-ubuntu-3.0.20260601"
		})
		Expect(s.Reconcile(ctx)).To(Succeed())
		expectReplacement(ctx)
		Expect(changes(s.sandbox.Metal)).To(ConsistOf(metalsim.AllocateFirewall, metalsim.FreeMachine))
	})

	It("follows the seed's address, and the health timeout keeps the firewall until another one works", func(ctx SpecContext) {
		const unreachable = "gone.sandbox.test"
		address := publishAddress(ctx, "https://"+unreachable)
		s.endSeedToken(ctx)

		By("letting the firewall's last report grow old")
		monitor := &firewallv2.FirewallMonitor{ObjectMeta: metav1.ObjectMeta{Namespace: firewallv2.FirewallShootNamespace, Name: running.Name}}
		Expect(s.Client.Patch(ctx, monitor, mergePatch(`{"controllerStatus": {"lastRunAgainstSeed": "2020-01-01T00:00:00Z"}}`))).To(Succeed())
		Eventually(s.machines).WithArguments("firewall").WithTimeout(90 * time.Second).Should(ContainElement(HaveField("Allocation.Name", HaveValue(Not(Equal(running.Name))))))
		Consistently(s.machines, 5*time.Second).WithArguments("firewall").Should(ConsistOf(
			HaveField("Allocation.Name", HaveValue(Equal(running.Name))),
			HaveField("Allocation.UserData", ContainSubstring(unreachable)),
		))

		By("letting the new firewall's time for a first report pass")
		Eventually(ctx, func(g Gomega, ctx context.Context) {
			firewalls := s.firewalls(ctx)
			stuck := &firewalls[slices.IndexFunc(firewalls, func(fw firewallv2.Firewall) bool { return fw.Name != running.Name })]
			g.Expect(stuck.Status.Conditions.Get(firewallv2.FirewallReady)).To(HaveField("Status", firewallv2.ConditionTrue))
			for i := range stuck.Status.Conditions {
				stuck.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-10 * time.Minute))
			}
			g.Expect(s.sandbox.Seed.Status().Update(ctx, stuck)).To(Succeed())
		}).Should(Succeed())

		By("publishing an address that works")
		publishAddress(ctx, address)
		expectReplacement(ctx)
		Eventually(ctx, health).Should(HaveField("Status", gardencorev1beta1.ConditionTrue))
		s.expectQuietReconcile(ctx)
	})
})
