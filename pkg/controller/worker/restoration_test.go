package worker_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metalmachine "github.com/metal-stack/metal-go/api/client/machine"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A Worker that moves to another seed", func() {
	var s testShoot
	BeforeEach(func(ctx SpecContext) {
		s = newRunningShoot(ctx)
		s.becomeNode(ctx, "default", protection.Unprotected)
	})
	replacesTheFirewall := HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine)

	It("keeps its servers and a pinned hash, and changes nothing when the restore is repeated", func(ctx SpecContext) {
		class, server := s.class(ctx, "default").Name, s.machine(ctx, "default").Spec.ProviderID
		s.Shoot.Annotations[metalv1alpha1.AnnotationKeepWorkerHash] = ""
		s.Shoot.Spec.Provider.Workers[0].Machine.Image.Version = new(olderDebian)
		s.move(ctx)

		Expect(s.restore(ctx)).To(Succeed())
		Expect(s.restore(ctx)).To(Succeed())

		Expect(s.Changes()).To(replacesTheFirewall)
		Expect(s.class(ctx, "default").Name).To(Equal(class))
		Expect(s.machine(ctx, "default")).To(And(HaveField("Spec.ProviderID", server), HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineUnknown)))
		Expect(s.machine(ctx, "large").Status.CurrentStatus.Phase).To(BeEmpty(), "it was still joining")
	})

	It("restores no Machine while there is no server for the new firewall", func(ctx SpecContext) {
		s.move(ctx)
		s.Refuse(metalsim.AllocateFirewall, noMachine)

		Expect(s.restore(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorInfraResourcesDepleted, "for the firewall in partition"))

		Expect(fakeseed.List[client.Object](ctx, s.Client, &machinev1alpha1.MachineList{})).To(BeEmpty())
		Expect(s.machineControllerManagerReplicas(ctx)).To(BeZero())
		Expect(s.Changes()).To(BeEmpty())
	})

	It("frees no worker while the machines' state is lost, and goes on when it is back", func(ctx SpecContext) {
		s.move(ctx)
		saved := s.State.Spec.Gardener
		s.State.Spec.Gardener = nil
		w := kube.Read[extensionsv1alpha1.Worker](ctx, s.Seed, s.Namespace, s.Shoot.Name)
		w.Status.State = nil
		Expect(s.Client.Status().Update(ctx, w)).To(Succeed())

		Expect(s.restore(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorInfraDependencies, "no Machine for 2 worker(s)"))
		Expect(s.machineControllerManagerReplicas(ctx)).To(BeZero())

		s.State.Spec.Gardener = saved
		Expect(s.restore(ctx)).To(Succeed())
		Expect(s.Changes()).To(replacesTheFirewall)
	})

	Describe("before its hibernation has ended", func() {
		moveAndRestore := func(ctx context.Context) {
			GinkgoHelper()
			s.Hibernate(true)
			s.Shoot.Status.IsHibernated = true
			s.move(ctx)
			Expect(s.restore(ctx)).To(Succeed())
			Expect(s.machineControllerManagerReplicas(ctx)).To(BeZero())
		}

		It("frees its workers", func(ctx SpecContext) {
			moveAndRestore(ctx)
			Expect(s.Changes()).To(HaveExactElements(metalsim.FreeMachine, metalsim.FreeMachine))
			Expect(s.Metal.Firewalls()).To(HaveLen(1))
		})

		Describe("and whose search for the workers comes back empty once", func() {
			// moveAndRestoreTwice returns the error of the first attempt.
			moveAndRestoreTwice := func(ctx context.Context) error {
				GinkgoHelper()
				s.Hibernate(true)
				s.Shoot.Status.IsHibernated = true
				s.move(ctx)
				s.Metal.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Times: 1, Effect: metalsim.EmptyList()})
				err := s.restore(ctx)
				Expect(s.Changes()).To(BeEmpty())
				Expect(s.restore(ctx)).To(Succeed())
				return err
			}
			blameTheSearch := MatchError(ContainSubstring("search has left out server"))

			It("frees its workers in the next attempt", func(ctx SpecContext) {
				err := moveAndRestoreTwice(ctx)
				Expect(s.Changes()).To(HaveExactElements(metalsim.FreeMachine, metalsim.FreeMachine))
				Expect(err).To(blameTheSearch)
			})

			It("brings back a removed pool that still has a server", func(ctx SpecContext) {
				s.becomeNode(ctx, "large", protection.Protected)
				s.Shoot.Spec.Provider.Workers = s.Shoot.Spec.Provider.Workers[:1]
				err := moveAndRestoreTwice(ctx)
				Expect(s.deployment(ctx, "large").Spec.Replicas).To(BeEquivalentTo(1))
				Expect(s.Changes()).To(BeEmpty())
				Expect(err).To(blameTheSearch)
			})
		})

		It("goes on if a Machine's server is really gone", func(ctx SpecContext) {
			gone := metal.MachineIDOf(s.machine(ctx, "large").Spec.ProviderID)
			Expect(s.Metal.Client().Machine().FreeMachine(metalmachine.NewFreeMachineParams().WithID(gone), nil)).Error().NotTo(HaveOccurred())
			s.Metal.ResetCalls()
			moveAndRestore(ctx)
			Expect(s.Changes()).To(HaveExactElements(metalsim.FreeMachine))
		})

		It("frees none if one is protected, and reports that in the next reconcile", func(ctx SpecContext) {
			s.becomeNode(ctx, "large", protection.Protected)
			moveAndRestore(ctx)

			Expect(s.BeginReconcile(ctx)).To(Succeed())
			Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("migrated while hibernated, so wake it up first")))
			Expect(s.Changes()).To(BeEmpty())
		})

		It("frees a protected worker if the Shoot has consented", func(ctx SpecContext) {
			s.becomeNode(ctx, "large", protection.Protected)
			s.Shoot.Annotations[metalv1alpha1.AnnotationAllowWipe] = "true"
			moveAndRestore(ctx)
			Expect(s.Changes()).To(HaveExactElements(metalsim.FreeMachine, metalsim.FreeMachine))
		})

		It("frees none whose consent from the old seed has been withdrawn", func(ctx SpecContext) {
			s.becomeNode(ctx, "large", protection.Protected)
			machine := s.machine(ctx, "large")
			machine.Annotations[protection.AnnotationState] = string(protection.Queued)
			Expect(s.Client.Update(ctx, machine)).To(Succeed())

			moveAndRestore(ctx)

			Expect(s.deployment(ctx, "large").Spec.Replicas).To(BeEquivalentTo(1))
			Expect(s.Changes()).To(BeEmpty())
		})
	})
})
