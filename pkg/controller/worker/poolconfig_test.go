package worker_test

import (
	"context"
	"net/http"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

const largeSize = "c1-large-x86"

// configure sets the providerConfig of the pool "large", whose one machine is the only one of its size.
func (s testShoot) configure(yaml string) {
	s.Shoot.Spec.Provider.Workers[1].ProviderConfig = &runtime.RawExtension{Raw: fixture.FromYAML(yaml)}
}

func (s testShoot) rollLargePool() {
	s.Shoot.Spec.Provider.Workers[1].Machine.Image = &gardencorev1beta1.ShootMachineImage{Name: "debian", Version: new(olderDebian)}
}

func (s testShoot) layoutsOfLargePool() (layouts []string) {
	for _, server := range s.Metal.Machines() {
		if *server.Size.ID == largeSize {
			layouts = append(layouts, *server.Allocation.Filesystemlayout.ID)
		}
	}
	return layouts
}

// storeAsReleased leaves the Worker as a provider would that ignores the providerConfig.
func (s testShoot) storeAsReleased(ctx context.Context) {
	GinkgoHelper()
	w, _ := s.Resources(ctx)
	delete(w.Annotations, machines.AnnotationInitialLayouts)
	Expect(s.Client.Update(ctx, w)).To(Succeed())
}

func (s testShoot) scaleMachineControllerManager(ctx context.Context, replicas int32) {
	GinkgoHelper()
	Expect(kubernetesutils.ScaleDeployment(ctx, s.Seed, client.ObjectKey{Namespace: s.Namespace, Name: v1beta1constants.DeploymentNameMachineControllerManager}, replicas)).To(Succeed())
}

// holdLargePool makes a roll of the pool wait for consent.
func (s testShoot) holdLargePool(ctx context.Context) {
	GinkgoHelper()
	s.becomeNode(ctx, "large", protection.Protected)
	// The fake machine-controller-manager sets no owners and knows no protection, so it must not act.
	machine := s.machine(ctx, "large")
	set := kube.Read[machinev1alpha1.MachineSet](ctx, s.Seed, s.Namespace, machine.Spec.Class.Name)
	Expect(controllerutil.SetControllerReference(set, machine, s.Seed.Scheme())).To(Succeed())
	Expect(s.Client.Update(ctx, machine)).To(Succeed())
	s.scaleMachineControllerManager(ctx, 0)
}

func (s testShoot) layoutInClass(ctx context.Context) string {
	GinkgoHelper()
	spec, err := machineclass.Decode(s.class(ctx, "large"))
	Expect(err).NotTo(HaveOccurred())
	return spec.FilesystemLayout
}

func beRefused(parts ...string) OmegaMatcher {
	return fixture.FailWith(gardencorev1beta1.ErrorRetryableConfigurationProblem, parts...)
}

func (s testShoot) fitQuestions() []metalsim.Call {
	return slices.DeleteFunc(s.Metal.Calls(), func(call metalsim.Call) bool {
		return !slices.Contains([]metalsim.Operation{
			metalsim.FindSize, metalsim.ListFilesystemLayouts, metalsim.TrySizeImageConstraint, metalsim.TryFilesystemLayout, metalsim.MatchFilesystemLayout,
		}, call.Operation)
	})
}

var _ = Describe("A pool's providerConfig", func() {
	var s testShoot
	BeforeEach(func(ctx SpecContext) {
		s = newRunningShoot(ctx)
		s.Metal.AddFilesystemLayout("raid1")
		s.Metal.AddFilesystemLayout("raid0")
	})
	expectRollTo := func(ctx context.Context, layout string) {
		GinkgoHelper()
		Expect(s.reconcile(ctx)).To(Succeed())
		s.Settle(ctx)
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateMachine, metalsim.FreeMachine))
		Expect(s.layoutsOfLargePool()).To(ConsistOf(layout))
		s.Metal.ResetCalls()
	}
	expectNoRoll := func(ctx context.Context) {
		GinkgoHelper()
		before := s.class(ctx, "large").Name
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.class(ctx, "large").Name).To(Equal(before))
		Expect(s.Changes()).To(BeEmpty())
		Expect(s.fitQuestions()).To(BeEmpty())
	}

	It("rolls the pool for each edit of the layout, and for no other", func(ctx SpecContext) {
		s.configure("{filesystemLayout: raid1}")
		expectRollTo(ctx, "raid1")
		Expect(s.Events()).To(ContainElement(shootenv.Event("PoolRolling", "layout from metal-api's choice to raid1")))

		s.configure("{filesystemLayout: raid1, placement: Pool, powerCycleAfter: 1h, nodeTemplate: {capacity: {a.io/b: 4}}}")
		expectNoRoll(ctx)
		Expect(s.class(ctx, "large").NodeTemplate.Capacity).To(HaveKey(BeEquivalentTo("a.io/b")))

		s.configure("{}")
		expectRollTo(ctx, "default")
	})

	It("holds a protected node in a roll for a layout", func(ctx SpecContext) {
		s.holdLargePool(ctx)
		s.configure("{filesystemLayout: raid1}")
		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableConfigurationProblem, "in pool large (roll) holds shop/database"))
	})

	It("blocks neither a reconcile nor the deletion if it is not understood", func(ctx SpecContext) {
		s.configure("{filesystemLayout: [raid1], placement: Rack}")
		expectNoRoll(ctx)
		Expect(s.Events()).To(ContainElement(shootenv.Event("PoolConfigIgnored", "filesystemLayout", "placement")))
		Expect(s.delete(ctx)).To(Succeed())
	})

	It("rolls for a layout that is added between the upgrade and the first reconcile", func(ctx SpecContext) {
		s.storeAsReleased(ctx)
		Expect(worker.NewActuator(s.Manager(), worker.Options{}).RecordInitialLayouts(ctx)).To(Succeed())
		Expect(kube.Read[extensionsv1alpha1.Worker](ctx, s.Seed, s.Namespace, s.Shoot.Name).Annotations).To(HaveKey(machines.AnnotationInitialLayouts))

		s.configure("{filesystemLayout: raid1}")
		expectRollTo(ctx, "raid1")
	})

	It("does not roll for a layout that only the Shoot had at the upgrade", func(ctx SpecContext) {
		s.configure("{filesystemLayout: raid0}")
		s.storeAsReleased(ctx)
		s.configure("{filesystemLayout: raid1}")
		Expect(s.SyncCluster(ctx)).To(Succeed())
		actuator := worker.NewActuator(s.Manager(), worker.Options{Config: s.ControllerConfiguration, Metal: s.Connector})
		Expect(actuator.RecordInitialLayouts(ctx)).To(Succeed())

		cluster, err := extensionscontroller.GetCluster(ctx, s.Seed, s.Namespace)
		Expect(err).NotTo(HaveOccurred())
		lagging := kube.Read[extensionsv1alpha1.Worker](ctx, s.Seed, s.Namespace, s.Shoot.Name)
		Expect(actuator.Reconcile(s.WithTurns(ctx), logr.Discard(), lagging, cluster)).To(Succeed())
		expectNoRoll(ctx)
	})

	DescribeTable("does not roll for a layout that only the garden had at the upgrade", func(ctx SpecContext, recordsAtStart bool) {
		s.storeAsReleased(ctx)
		s.configure("{filesystemLayout: raid1}")
		garden := fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).WithObjects(s.Shoot.DeepCopy()).Build()
		s.configure("{}")
		actuator := worker.NewActuator(s.Manager(), worker.Options{Config: s.ControllerConfiguration, Metal: s.Connector, Garden: garden})
		if recordsAtStart {
			Expect(actuator.RecordInitialLayouts(ctx)).To(Succeed())
		}
		w, cluster := s.Resources(ctx)
		Expect(actuator.Reconcile(s.WithTurns(ctx), logr.Discard(), w, cluster)).To(Succeed())

		s.configure("{filesystemLayout: raid1}")
		expectNoRoll(ctx)
	},
		Entry("as the provider starts", true),
		Entry("if a reconcile comes first", false),
	)

	DescribeTable("does not roll for a layout that only the garden has, if the garden does not answer one request", func(ctx SpecContext, answers []bool) {
		s.storeAsReleased(ctx)
		s.configure("{filesystemLayout: raid1}")
		garden := fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).WithObjects(s.Shoot.DeepCopy()).Build()
		s.configure("{}")
		for step, answer := range answers {
			options := worker.Options{Config: s.ControllerConfiguration, Metal: s.Connector, Garden: interceptor.NewClient(garden, interceptor.Funcs{
				Get: func(ctx context.Context, garden client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
					if !answer {
						answer = true
						return context.DeadlineExceeded
					}
					return garden.Get(ctx, key, object)
				},
			})}
			w, cluster := s.Resources(ctx)
			if actuator := worker.NewActuator(s.Manager(), options); step == 0 {
				Expect(actuator.RecordInitialLayouts(ctx)).To(Succeed())
			} else {
				Expect(actuator.Reconcile(s.WithTurns(ctx), logr.Discard(), w, cluster)).To(Succeed())
			}
		}

		s.configure("{filesystemLayout: raid1}")
		expectNoRoll(ctx)
	},
		Entry("as the provider starts", []bool{false, true}),
		Entry("at the start and in the first reconcile", []bool{false, false, true}),
		Entry("in a later reconcile", []bool{true, false}),
	)

	It("rolls in a migration for a first layout that had not reached the old seed", func(ctx SpecContext) {
		s.configure("{filesystemLayout: raid1}")
		s.move(ctx)
		Expect(s.restore(ctx)).To(Succeed())
		s.Settle(ctx)
		Expect(s.layoutsOfLargePool()).To(ConsistOf("raid1"))
	})

	DescribeTable("in a pool that does not roll for it", func(ctx SpecContext, arrange func()) {
		arrange()
		Expect(s.reconcile(ctx)).To(Succeed())
		s.Settle(ctx)
		s.Metal.ResetCalls()

		By("ignoring a stored layout")
		s.configure("{filesystemLayout: stored}")
		s.storeAsReleased(ctx)
		expectNoRoll(ctx)
		Expect(s.layoutInClass(ctx)).To(BeEmpty())

		By("checking an edited one")
		s.configure("{filesystemLayout: typo}")
		Expect(s.reconcile(ctx)).To(beRefused("workers[1].providerConfig.filesystemLayout"))
		Expect(s.layoutInClass(ctx)).To(BeEmpty())

		By("keeping one that applies when the record is lost")
		s.configure("{filesystemLayout: raid1}")
		Expect(s.reconcile(ctx)).To(Succeed())
		s.storeAsReleased(ctx)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.layoutInClass(ctx)).To(Equal("raid1"))
		Expect(s.Changes()).To(BeEmpty())
	},
		Entry("under the pin", func() { s.Shoot.Annotations[metalv1alpha1.AnnotationKeepWorkerHash] = "" }),
		Entry("in place", func() { s.Shoot.Spec.Provider.Workers[1].UpdateStrategy = new(gardencorev1beta1.AutoInPlaceUpdate) }),
	)

	It("keeps a layout that applies in a migration, also if the provider restarts before the restore", func(ctx SpecContext) {
		s.configure("{filesystemLayout: raid1}")
		expectRollTo(ctx, "raid1")
		before := s.class(ctx, "large").Name
		s.move(ctx)
		Expect(worker.NewActuator(s.Manager(), worker.Options{}).RecordInitialLayouts(ctx)).To(Succeed())
		Expect(s.restore(ctx)).To(Succeed())
		Expect(s.class(ctx, "large").Name).To(Equal(before))
		Expect(s.layoutInClass(ctx)).To(Equal("raid1"))
	})

	Describe("with a layout that was stored and ignored before the upgrade", func() {
		BeforeEach(func(ctx SpecContext) {
			before := s.class(ctx, "large").ProviderSpec
			s.configure("{filesystemLayout: raid1}")
			s.storeAsReleased(ctx)
			expectNoRoll(ctx)
			expectNoRoll(ctx)
			Expect(s.class(ctx, "large").ProviderSpec).To(Equal(before))
			Expect(s.Events()).To(ContainElement(shootenv.Event("PoolConfigIgnored", `without its filesystemLayout "raid1"`)))
		})

		It("rolls for another layout", func(ctx SpecContext) {
			s.configure("{filesystemLayout: raid0}")
			expectRollTo(ctx, "raid0")
		})

		It("goes on ignoring it in a roll", func(ctx SpecContext) {
			s.rollLargePool()
			expectRollTo(ctx, "default")
			expectNoRoll(ctx)
		})

		DescribeTable("keeps its node if a roll is undone", func(ctx SpecContext, edit func(context.Context)) {
			class, pool := s.class(ctx, "large").Name, s.Shoot.Spec.Provider.Workers[1].DeepCopy()
			s.holdLargePool(ctx)
			edit(ctx)
			s.Shoot.Spec.Provider.Workers[1] = *pool
			s.scaleMachineControllerManager(ctx, 1)
			Expect(s.reconcile(ctx)).To(Succeed())
			Expect(s.class(ctx, "large").Name).To(Equal(class))
			Expect(s.Changes()).To(BeEmpty())
		},
			Entry("for an image", func(ctx context.Context) {
				s.rollLargePool()
				Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("(roll) holds")))
			}),
			Entry("for another layout", func(ctx context.Context) {
				s.configure("{filesystemLayout: raid0}")
				Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("(roll) holds")))
			}),
			Entry("after the record is lost, and when the old image no longer fits", func(ctx context.Context) {
				s.rollLargePool()
				Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("(roll) holds")))
				s.storeAsReleased(ctx)
				s.Metal.AddSize(metalsim.Size{ID: largeSize, UnsupportedImages: []string{fixture.Image}})
			}),
			Entry("that was refused before a migration", func(ctx context.Context) {
				s.configure("{filesystemLayout: typo}")
				s.move(ctx)
				Expect(s.restore(ctx)).To(Succeed())
				Expect(s.BeginReconcile(ctx)).To(Succeed())
				s.Metal.ResetCalls()
			}),
			Entry("that was refused", func(ctx context.Context) {
				s.configure("{filesystemLayout: typo}")
				Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("can get no server")))
			}),
		)

		It("gets it after a roll to another one has ended", func(ctx SpecContext) {
			s.configure("{filesystemLayout: raid0}")
			expectRollTo(ctx, "raid0")
			s.configure("{filesystemLayout: raid1}")
			expectRollTo(ctx, "raid1")
		})

		It("ignores it although the pool's annotations imitate the mark of one that applies", func(ctx SpecContext) {
			s.Shoot.Spec.Provider.Workers[1].Annotations = map[string]string{metalv1alpha1.GroupName + "/filesystem-layout": "raid1"}
			Expect(s.reconcile(ctx)).To(Succeed())
			s.storeAsReleased(ctx)
			expectNoRoll(ctx)
		})

		It("ignores it after a hibernation", func(ctx SpecContext) {
			for _, asleep := range []bool{true, false} {
				s.Hibernate(asleep)
				s.scaleMachineControllerManager(ctx, 1)
				s.storeAsReleased(ctx)
				Expect(s.reconcile(ctx)).To(Succeed())
			}
			Expect(s.layoutsOfLargePool()).To(ConsistOf("default"))
		})

		It("does not roll when the layout is removed, but when it is set again", func(ctx SpecContext) {
			s.configure("{}")
			expectNoRoll(ctx)
			s.configure("{filesystemLayout: raid1}")
			expectRollTo(ctx, "raid1")
		})

		It("does not roll in a migration", func(ctx SpecContext) {
			before := s.class(ctx, "large").Name
			s.move(ctx)
			Expect(worker.NewActuator(s.Manager(), worker.Options{}).RecordInitialLayouts(ctx)).To(Succeed())
			Expect(s.restore(ctx)).To(Succeed())
			Expect(s.class(ctx, "large").Name).To(Equal(before))
			Expect(s.Changes()).NotTo(ContainElement(metalsim.AllocateMachine))
		})
	})

	Describe("that does not fit", func() {
		BeforeEach(func() { s.Metal.AddFilesystemLayout("nvme", metalsim.Disk{Device: "/dev/nvme0n1"}) })

		It("starts no roll, and the correction rolls nothing", func(ctx SpecContext) {
			before := s.class(ctx, "large").Name
			s.configure("{filesystemLayout: nvme}")
			Expect(s.reconcile(ctx)).To(beRefused(`spec.provider.workers[1].providerConfig.filesystemLayout: Invalid value: "nvme": pool large`, "/dev/nvme0n1"))
			Expect(s.class(ctx, "large").Name).To(Equal(before))
			Expect(s.Changes()).To(BeEmpty())

			s.Metal.ResetCalls()
			s.configure("{}")
			expectNoRoll(ctx)
		})

		It("keeps all pools as they are, also one that the edit shrinks in favour of the refused one", func(ctx SpecContext) {
			class, template := s.class(ctx, "large"), s.deployment(ctx, "large").Spec.Template
			s.configure("{filesystemLayout: nvme}")
			s.rollLargePool()
			s.Shoot.Spec.Provider.Workers[0].Minimum, s.Shoot.Spec.Provider.Workers[0].Maximum = 0, 0

			Expect(s.reconcile(ctx)).To(beRefused("workers[1].providerConfig.filesystemLayout"))
			s.Settle(ctx)

			Expect(s.Changes()).To(BeEmpty())
			Expect(s.class(ctx, "large")).To(And(HaveField("Name", class.Name), HaveField("ProviderSpec", class.ProviderSpec)))
			Expect(s.deployment(ctx, "large").Spec.Template).To(Equal(template))
		})

		It("keeps the pool that a refused one is to replace", func(ctx SpecContext) {
			s.configure("{filesystemLayout: nvme}")
			s.Shoot.Spec.Provider.Workers[1].Name = "renamed"
			Expect(s.reconcile(ctx)).To(beRefused("pool renamed can get no server"))
			s.Settle(ctx)
			Expect(s.deployment(ctx, "large").Spec.Replicas).To(BeEquivalentTo(1))
			Expect(s.Changes()).To(BeEmpty())
		})

		It("does not block a hibernation", func(ctx SpecContext) {
			s.configure("{filesystemLayout: nvme}")
			s.Hibernate(true)
			Expect(s.reconcile(ctx)).To(Succeed())
		})
	})
})

var _ = Describe("The check of size, image and layout", func() {
	It("names every pool's field before a new shoot gets its firewall", func(ctx SpecContext) {
		s := newShoot(ctx)
		s.Metal.AddSize(metalsim.Size{ID: fixture.Size, UnsupportedImages: []string{fixture.Image}})
		s.Metal.RemoveSize(largeSize)
		s.configure("{filesystemLayout: raid1}")

		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem(
			"spec.provider.workers[0].machine.image", "spec.provider.workers[1].machine.type", "spec.provider.workers[1].providerConfig.filesystemLayout"))

		Expect(s.FirewallDeployment(ctx)).To(BeNil())
		Expect(s.delete(ctx)).To(Succeed())
		Expect(s.Changes()).To(BeEmpty())
	})

	It("blocks no roll with an outage or a denied role", func(ctx SpecContext) {
		s := newRunningShoot(ctx)
		s.Shoot.Spec.Provider.Workers[0].Machine.Image.Version = new(olderDebian)
		s.rollLargePool()
		s.Metal.Inject(metalsim.Fault{Operation: metalsim.FindSize, Times: 1, Effect: metalsim.Error(http.StatusUnprocessableEntity, "cannot find size in database: closed")})
		s.Metal.Inject(metalsim.Fault{Operation: metalsim.TrySizeImageConstraint, Effect: metalsim.Error(http.StatusForbidden, "you are not member in one of [admin]")})

		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.fitQuestions()).To(HaveExactElements(HaveField("Status", 422), HaveField("Status", 200), HaveField("Status", 403)))
		Expect(s.Changes()).To(HaveLen(4))
	})

	It("starts no roll that would free a server of a retired size first", func(ctx SpecContext) {
		s := newRunningShoot(ctx)
		before := s.class(ctx, "large").Name
		s.Metal.RemoveSize(largeSize)
		s.Shoot.Spec.Provider.Workers[1].MaxUnavailable = new(intstr.FromInt32(1))
		Expect(s.reconcile(ctx)).To(Succeed())

		s.rollLargePool()
		Expect(s.reconcile(ctx)).To(beRefused("workers[1].machine.type"))
		Expect(s.class(ctx, "large").Name).To(Equal(before))
	})

	It("lets the rest of a shoot go on although a running pool's size is retired", func(ctx SpecContext) {
		s := newRunningShoot(ctx)
		s.Metal.RemoveSize(largeSize)
		Expect(s.reconcile(ctx)).To(Succeed())

		s.Shoot.Spec.Provider.Workers[0].Minimum = 2
		s.rollLargePool()
		Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("allocating a machine of size " + largeSize)))
		s.Settle(ctx)
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateMachine))
	})
})
