package e2e_test

import (
	"os"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A shoot that moves in hibernation", Ordered, longest, func() {
	const firstImage, newerImage = "firewall-hibernated-3.0.1", "firewall-hibernated-3.0.2"
	var (
		s            *testShoot
		environments []string
	)
	setProject := func(id string) {
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = id })
	}

	BeforeAll(func(ctx SpecContext) {
		s = newShoot(ctx, landscape, example("forbidden"))
		s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Minimum = 0 })
		publishFirewallImage(firstImage)
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.Firewall.Image = firstImage })
		s.addStrictAudit()
		s.setExtension(environmentsType, exampleEnvironments())
		Expect(s.Reconcile(ctx)).To(Succeed())
		environments = s.environmentObjects(ctx)
		s.hibernate(true)
		Expect(s.Reconcile(ctx)).To(Succeed())
	})

	It("starts firewall-controller-manager for the migration, even with a wrong project, and keeps only the state", func(ctx SpecContext) {
		publishFirewallImage(newerImage)
		s.requestFirewallUpdate(0)
		setProject("a-mistake")
		s.migrateTo(ctx, landscape)
		setProject(s.project)
		writes := s.firewallWrites()

		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(s.storedFirewalls(ctx)).To(ConsistOf(HaveField("Name", *s.machines("firewall")[0].Allocation.Name)))
		Expect(s.firewallWrites()).To(Equal(writes))
		Expect(changes(landscape.Metal)).To(BeEmpty())
		Expect(string(s.extension(ctx, environmentsType).Status.State.Raw)).To(ContainSubstring(`"deletable":["shop-preview"]`))
		Expect(os.ReadFile(landscape.Provider.LogFile)).NotTo(MatchRegexp("Migrating without.*" + s.Namespace))
	})

	It("adopts its firewall at the wake-up, and replaces it once, with the image requested meanwhile, before it allocates a node", func(ctx SpecContext) {
		s.hibernate(false)
		s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Minimum = 1 })

		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectReadyNodes(ctx, 1)
		Expect(s.changesWithoutExcessReplicas(ctx)).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine, metalsim.AllocateMachine))
		Expect(s.machines("firewall")).To(ConsistOf(HaveField("Allocation.Image.ID", HaveValue(Equal(newerImage)))))
		s.expectFirewallToReport(ctx)
		s.expectAudited(ctx)
		Expect(s.environmentObjects(ctx)).To(Equal(environments))
	})

	It("keeps a held worker if it moves before the hibernation has ended, and has it again after the wake-up", func(ctx SpecContext) {
		nodes := s.workerAllocations()
		s.addVolume(ctx, s.machineObjects(ctx)[0].Name)

		s.hibernate(true)
		s.migrateTo(ctx, landscape)
		// gardenlet marks the shoot as hibernated from the start of the restore.
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Status.IsHibernated = true })
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.hibernate(false)
		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(s.workerAllocations()).To(Equal(nodes))
	})

	It("is deleted by force with its Extensions, although firewall-controller-manager is dead, and then freed by orphans", func(ctx SpecContext) {
		s.crashFirewallManager(ctx)

		s.expectForceDeletion(ctx)

		s.freeLeftovers(ctx)
		s.expectNothingLeft()
	})
})
