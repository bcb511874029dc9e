package firewall

import (
	"context"
	"encoding/pem"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

var _ = Describe("The firewall controller", func() {
	var (
		s      *shootenv.Env
		garden client.Client
	)
	// create leaves ready firewalls, as the Worker does.
	create := func(ctx context.Context, edit func(*metalv1alpha1.Firewall)) {
		GinkgoHelper()
		s.EditFirewall(edit)
		_, cluster := s.Resources(ctx)
		resolved, err := shoot.FromCluster(cluster)
		Expect(err).NotTo(HaveOccurred())
		deployment, err := firewall.Deployment(firewall.Values{Shoot: resolved, NodeNetworkID: s.NodeNetworkID}, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Client.Create(ctx, deployment)).To(Succeed())
		s.Settle(ctx)
		s.Metal.ResetCalls()
	}
	defaults := func(*metalv1alpha1.Firewall) {}
	run := func(ctx context.Context) time.Duration {
		GinkgoHelper()
		Expect(s.SyncCluster(ctx)).To(Succeed())
		request := reconcile.Request{NamespacedName: client.ObjectKey{Namespace: s.Namespace, Name: firewall.DeploymentName}}
		result, err := newReconciler(s.Manager(), Options{Metal: s.Connector, Garden: garden}).Reconcile(s.WithTurns(ctx), request)
		Expect(err).NotTo(HaveOccurred())
		return result.RequeueAfter
	}
	// fail makes a condition of the first Firewall false since some time. Its monitor is deployed.
	fail := func(ctx context.Context, kind firewallv2.ConditionType, since time.Duration) {
		GinkgoHelper()
		fw := s.Firewalls(ctx)[0]
		fw.Status.Conditions.Set(firewallv2.NewCondition(firewallv2.FirewallMonitorDeployed, firewallv2.ConditionTrue, "Test", ""))
		fw.Status.Conditions.Set(firewallv2.NewCondition(kind, firewallv2.ConditionFalse, "Test", ""))
		for i := range fw.Status.Conditions {
			fw.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-since))
		}
		Expect(s.Client.Status().Update(ctx, &fw)).To(Succeed())
	}
	// renewToken ends the token and has it renewed. The fakes get turns meanwhile, which reset the conditions.
	renewToken := func(ctx context.Context) {
		GinkgoHelper()
		s.EndToken(ctx)
		run(ctx)
	}
	isDeleted := HaveField("DeletionTimestamp", Not(BeNil()))
	isRolled := HaveField("Annotations", HaveKey(firewallv2.RollSetAnnotation))
	expectNoReplacement := func(ctx context.Context) {
		GinkgoHelper()
		Expect(s.Firewalls(ctx)).NotTo(ContainElement(isDeleted))
		Expect(s.FirewallSets(ctx)).NotTo(ContainElement(isRolled))
	}

	BeforeEach(func(ctx SpecContext) { s, garden = seed.NewShoot(ctx), nil })

	It("writes nothing and asks metal-api nothing while all is well, and comes back", func(ctx SpecContext) {
		create(ctx, defaults)
		before := s.FirewallDeployment(ctx)

		Expect(run(ctx)).To(BeNumerically(">", time.Minute))

		Expect(s.FirewallDeployment(ctx)).To(Equal(before))
		Expect(s.Metal.Calls()).To(BeEmpty())
		Expect(s.Events()).To(BeEmpty())
	})

	It("publishes the addresses of a roll between two reconciles in the garden", func(ctx SpecContext) {
		create(ctx, defaults)
		s.Shoot.Status.Networking = &gardencorev1beta1.NetworkingStatus{EgressCIDRs: []string{"192.0.2.1/32"}}
		inGarden := s.Shoot.DeepCopy()
		garden = fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).WithObjects(inGarden).WithStatusSubresource(inGarden).Build()

		run(ctx)

		Expect(garden.Get(ctx, client.ObjectKeyFromObject(inGarden), inGarden)).To(Succeed())
		Expect(inGarden.Status.Networking.EgressCIDRs).To(And(HaveLen(1), Not(ContainElement("192.0.2.1/32"))))
	})

	Describe("with the firewalls' access to the seed", func() {
		BeforeEach(func(ctx SpecContext) { create(ctx, defaults) })
		lostAccess := func(ctx context.Context) firewall.AccessLoss {
			return firewall.LostAccess(s.FirewallDeployment(ctx), s.Firewalls(ctx)[0])
		}

		It("renews a token that has ended, keeps the running firewall, and notes what that has booted with", func(ctx SpecContext) {
			former := s.Token(ctx)
			renewToken(ctx)

			token := s.Token(ctx)
			Expect(token).NotTo(Equal(former))
			renewed := HaveField("Spec.Template.Spec.Userdata", ContainSubstring(token))
			Expect(s.FirewallDeployment(ctx)).To(renewed)
			Expect(s.FirewallSets(ctx)).To(ConsistOf(renewed))
			Expect(lostAccess(ctx)).To(Equal(firewall.TokenEnded))
			Expect(s.Events()).To(ConsistOf(And(shootenv.Event("FirewallAccessRenewed", "token"), Not(ContainSubstring(token)))))
			expectNoReplacement(ctx)

			s.Metal.ResetCalls()
			run(ctx)
			Expect(s.Metal.Calls()).To(BeEmpty())
		})

		It("passes the seed's new CA on to new firewalls, and keeps the running one that does not know it", func(ctx SpecContext) {
			token, ca := s.Token(ctx), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("the seed's new CA")})
			secret := kube.Read[corev1.Secret](ctx, s.Seed, s.Namespace, "firewall-controller-seed-access-"+firewall.DeploymentName)
			secret.Data[corev1.ServiceAccountRootCAKey] = ca
			Expect(s.Client.Update(ctx, secret)).To(Succeed())

			run(ctx)

			userData := s.FirewallDeployment(ctx).Spec.Template.Spec.Userdata
			access, _ := firewall.SeedAccessIn(userData)
			Expect(access).To(And(HaveField("CA", string(ca)), HaveField("Token", token)))
			Expect(s.FirewallSets(ctx)).To(ConsistOf(HaveField("Spec.Template.Spec.Userdata", userData)))
			Expect(lostAccess(ctx)).To(Equal(firewall.CAChanged))
			Expect(s.Events()).To(ConsistOf(shootenv.Event("FirewallAccessRenewed", "seed's CA in")))
			expectNoReplacement(ctx)
		})

		It("frees a new firewall that has booted with an ended token", func(ctx SpecContext) {
			renewToken(ctx)
			fail(ctx, firewallv2.FirewallProvisioned, 0)

			run(ctx)

			Expect(s.Firewalls(ctx)).To(ConsistOf(isDeleted))
			Expect(s.Events()).To(ContainElement(shootenv.Event("FirewallReplaced", "it has never reported")))
		})

		It("follows the seed's address, and frees a firewall that has not reported at the former one in its time", func(ctx SpecContext) {
			publish := func(ctx context.Context, address string) {
				published := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "garden", Name: "seed-api-server"}, Data: map[string]string{"url": address}}
				Expect(s.Seed.Update(ctx, published)).To(Succeed())
			}
			access, _ := firewall.SeedAccessIn(s.FirewallDeployment(ctx).Spec.Template.Spec.Userdata)
			DeferCleanup(publish, access.Server)
			publish(ctx, "https://moved.sandbox.test")

			fail(ctx, firewallv2.FirewallProvisioned, time.Minute)
			run(ctx)
			Expect(s.FirewallDeployment(ctx).Spec.Template.Spec.Userdata).To(ContainSubstring("moved.sandbox.test"))
			Expect(lostAccess(ctx)).To(Equal(firewall.AddressChanged))
			expectNoReplacement(ctx)

			fail(ctx, firewallv2.FirewallProvisioned, 10*time.Minute)
			run(ctx)
			Expect(s.Firewalls(ctx)).To(ConsistOf(isDeleted))
		})
	})

	Describe("with a health timeout", func() {
		createUnhealthy := func(ctx context.Context, since time.Duration, edit func(*metalv1alpha1.Firewall)) {
			GinkgoHelper()
			s.EditFirewall(func(config *metalv1alpha1.Firewall) {
				config.FirewallHealthTimeout = &metav1.Duration{Duration: 2 * time.Minute}
			})
			create(ctx, edit)
			fail(ctx, firewallv2.FirewallControllerSeedConnected, since)
		}

		It("comes back when it ends, and then rolls the firewall", func(ctx SpecContext) {
			createUnhealthy(ctx, time.Minute, defaults)
			Expect(run(ctx)).To(BeNumerically("<=", time.Minute))
			expectNoReplacement(ctx)

			fail(ctx, firewallv2.FirewallControllerSeedConnected, time.Hour)
			run(ctx)
			Expect(s.FirewallSets(ctx)).To(ConsistOf(isRolled))
			Expect(s.Firewalls(ctx)).NotTo(ContainElement(isDeleted))
		})

		It("frees a firewall whose standby works", func(ctx SpecContext) {
			createUnhealthy(ctx, time.Hour, func(config *metalv1alpha1.Firewall) { config.Replicas = new(int32(2)) })
			run(ctx)
			Expect(s.Firewalls(ctx)).To(HaveExactElements(isDeleted, Not(isDeleted)))
		})

		It("only warns under Recreate", func(ctx SpecContext) {
			createUnhealthy(ctx, time.Hour, func(config *metalv1alpha1.Firewall) { config.UpdateStrategy = metalv1alpha1.FirewallRecreate })
			run(ctx)
			expectNoReplacement(ctx)
			Expect(s.Events()).To(ConsistOf(shootenv.Event("Warning", "FirewallKept", "roll-set=true")))
		})

		DescribeTable("replaces nothing", func(ctx SpecContext, prepare func(context.Context)) {
			createUnhealthy(ctx, time.Hour, defaults)
			prepare(ctx)
			run(ctx)
			expectNoReplacement(ctx)
		},
			Entry("during a hibernation", func(context.Context) { s.Hibernate(true) }),
			Entry("during a wake-up", func(context.Context) { s.Shoot.Status.IsHibernated = true }),
			Entry("during a migration", func(ctx context.Context) { Expect(s.BeginMigration(ctx)).To(Succeed()) }),
			Entry("during a deletion", func(ctx context.Context) { Expect(s.BeginDeletion(ctx)).To(Succeed()) }),
			Entry("while firewall-controller-manager is down", func(ctx context.Context) {
				deployment := kube.Read[appsv1.Deployment](ctx, s.Seed, s.Namespace, firewallmanager.Name)
				deployment.Status = appsv1.DeploymentStatus{}
				Expect(s.Client.Status().Update(ctx, deployment)).To(Succeed())
			}),
		)
	})
})
