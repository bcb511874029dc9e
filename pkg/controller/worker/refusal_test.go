package worker_test

import (
	"context"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

var _ = Describe("A refused edit that empties one pool in favour of another", func() {
	var (
		s        testShoot
		original *gardencorev1beta1.Shoot
		servers  []string
	)
	workerServers := func() (ids []string) {
		for _, server := range s.Metal.Machines() {
			if *server.Allocation.Role == "machine" {
				ids = append(ids, *server.ID+" "+*server.Allocation.Name)
			}
		}
		return ids
	}
	BeforeEach(func(ctx SpecContext) {
		s = newRunningShoot(ctx)
		s.Metal.AddFilesystemLayout("nvme", metalsim.Disk{Device: "/dev/nvme0n1"})
		original, servers = s.Shoot.DeepCopy(), workerServers()
		Expect(servers).To(HaveLen(2))
		s.Shoot.Spec.Provider.Workers[0].Minimum, s.Shoot.Spec.Provider.Workers[0].Maximum = 0, 0
	})
	wrongLayout := func() { s.configure("{filesystemLayout: nvme}") }
	failTheCheck := func(status int) {
		s.Metal.Inject(metalsim.Fault{Operation: metalsim.FindSize, Times: 1, Effect: metalsim.Error(status, "not now")})
	}
	expectSameServers := func(ctx context.Context) {
		GinkgoHelper()
		s.Settle(ctx)
		Expect(workerServers()).To(ConsistOf(servers))
	}

	DescribeTable("stays refused while the check gets no answer, until it is answered or edited", func(ctx SpecContext, status int) {
		wrongLayout()
		Expect(s.reconcile(ctx)).To(beRefused("workers[1]"))
		for range 2 {
			failTheCheck(status)
			Expect(s.reconcile(ctx)).To(beRefused("pool large", "not now"))
			expectSameServers(ctx)
		}

		s.configure("{filesystemLayout: default}")
		failTheCheck(status)
		Expect(s.reconcile(ctx)).To(Succeed())
	},
		Entry("in an outage", http.StatusInternalServerError),
		Entry("for lack of a role", http.StatusForbidden),
	)

	It("is reported at once by a Worker that has no record of its layouts yet", func(ctx SpecContext) {
		s.storeAsReleased(ctx)
		s.Shoot.Spec.Provider.Workers[1].Machine.Type = "typo"
		err := s.reconcile(ctx)
		Expect(err).To(beRefused("pool large can get no server"))

		By("using the words by which admission knows the refused size")
		s.Shoot.Status.LastErrors = []gardencorev1beta1.LastError{{Description: err.Error()}}
		s.Shoot.Generation = s.Shoot.Status.ObservedGeneration + 1
		Expect(machines.HasRefusedPool(s.Shoot)).To(BeTrue())
	})

	It("stays refused in the seed that the shoot is leaving", func(ctx SpecContext) {
		wrongLayout()
		s.Shoot.Status.LastOperation.Type = gardencorev1beta1.LastOperationTypeMigrate
		Expect(s.reconcile(ctx)).To(beRefused("workers[1]"))
		expectSameServers(ctx)
	})

	DescribeTable("lets a migration end without it, and can be undone afterwards, for", func(ctx SpecContext, edit func()) {
		edit()
		Expect(s.reconcile(ctx)).To(beRefused("can get no server"))
		s.move(ctx)
		for range 2 {
			Expect(s.restore(ctx)).To(Succeed())
			expectSameServers(ctx)
		}
		Expect(s.Metal.Firewalls()).To(HaveLen(1))
		Expect(s.Events()).To(ContainElement(shootenv.Event("PoolConfigIgnored", "can get no server")))

		By("giving gardenlet the list that it waits for, with which cluster-autoscaler changes nothing")
		status := kube.Read[extensionsv1alpha1.Worker](ctx, s.Seed, s.Namespace, s.Shoot.Name).Status
		Expect(status.MachineDeploymentsLastUpdateTime).NotTo(BeNil())
		Expect(status.MachineDeployments).To(ConsistOf(
			extensionsv1alpha1.MachineDeployment{Name: s.Namespace + "-default", Minimum: 1, Maximum: 1},
			extensionsv1alpha1.MachineDeployment{Name: s.Namespace + "-large", Minimum: 1, Maximum: 1},
		))

		Expect(s.BeginReconcile(ctx)).To(Succeed())
		Expect(s.reconcile(ctx)).To(beRefused("can get no server"))
		s.Shoot.Spec = original.Spec
		Expect(s.reconcile(ctx)).To(Succeed())
		expectSameServers(ctx)
	},
		Entry("a first layout", wrongLayout),
		Entry("a size", func() { s.Shoot.Spec.Provider.Workers[1].Machine.Type = "typo" }),
		Entry("a new pool", func() { wrongLayout(); s.Shoot.Spec.Provider.Workers[1].Name = "renamed" }),
		Entry("a pinned pool", func() { wrongLayout(); s.Shoot.Annotations[metalv1alpha1.AnnotationKeepWorkerHash] = "" }),
	)

	It("lets a migration end although the pool that it removes has a protected node", func(ctx SpecContext) {
		s.becomeNode(ctx, "default", protection.Protected)
		wrongLayout()
		s.Shoot.Spec.Provider.Workers = s.Shoot.Spec.Provider.Workers[1:]
		s.move(ctx)
		Expect(s.restore(ctx)).To(Succeed())
		expectSameServers(ctx)
	})

	It("is not applied by a new seed whose check gets no answer", func(ctx SpecContext) {
		wrongLayout()
		Expect(s.reconcile(ctx)).To(beRefused("workers[1]"))
		s.move(ctx)
		failTheCheck(http.StatusInternalServerError)
		Expect(s.restore(ctx)).To(Succeed())

		Expect(s.BeginReconcile(ctx)).To(Succeed())
		failTheCheck(http.StatusInternalServerError)
		Expect(s.reconcile(ctx)).To(beRefused("pool large", "not now"))
		expectSameServers(ctx)
	})

	It("does not let a migration report a rotation as prepared", func(ctx SpecContext) {
		wrongLayout()
		s.Shoot.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: &gardencorev1beta1.ShootCredentialsRotation{
			ServiceAccountKey: &gardencorev1beta1.ServiceAccountKeyRotation{Phase: gardencorev1beta1.RotationPreparing},
		}}
		s.move(ctx)
		Expect(s.restore(ctx)).To(beRefused("workers[1]"))
		expectSameServers(ctx)
	})
})
