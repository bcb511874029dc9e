package worker_test

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

var _ = Describe("A new Worker", func() {
	var s testShoot
	BeforeEach(func(ctx SpecContext) { s = newShoot(ctx) })

	It("gets its firewall first, has the established names and hash, and is deleted with the firewall last", func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.AllocateMachine, metalsim.AllocateMachine))
		w, _ := s.Resources(ctx)
		for _, pool := range w.Spec.Pools {
			hash := utils.ComputeSHA256Hex([]byte(utils.ComputeSHA256Hex([]byte(*pool.NodeAgentSecretName))))[:5]
			Expect(s.class(ctx, pool.Name)).To(And(HaveField("Name", s.Namespace+"-"+pool.Name+"-"+hash), HaveField("NodeTemplate.InstanceType", pool.MachineType)))
		}
		Expect(w.Status.ProviderStatus.Raw).To(MatchJSON(`{
			"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "WorkerStatus", "machineImages": [
				{"name": "debian", "version": "12.0.20260901", "image": "debian-12.0.20260901"},
				{"name": "ubuntu", "version": "24.4.20260901", "image": "ubuntu-24.04.20260901"}]}`))

		firewallID := *s.Metal.Firewalls()[0].ID
		Expect(s.delete(ctx)).To(Succeed())
		frees := slices.DeleteFunc(s.Metal.Calls(), func(call metalsim.Call) bool { return call.Operation != metalsim.FreeMachine })
		Expect(frees).To(HaveExactElements(Not(BeZero()), Not(BeZero()), HaveField("ID", firewallID)))
	})

	It("allocates nothing with a token, which firewall-controller-manager cannot use, and can be deleted", func(ctx SpecContext) {
		s.Metal.AddToken("admin-token", metalsim.RoleAdmin)
		s.Secret.Data = map[string][]byte{metalv1alpha1.SecretKeyToken: []byte("admin-token")}
		Expect(s.BeginReconcile(ctx)).To(Succeed())

		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("cannot use a token", "metalAPIHMac"))

		Expect(s.delete(ctx)).To(Succeed())
		Expect(s.Changes()).To(BeEmpty())
	})

	Describe("that lacks servers", func() {
		beDepleted := func(message string) OmegaMatcher {
			return fixture.FailWith(gardencorev1beta1.ErrorInfraResourcesDepleted, message)
		}

		It("allocates no worker while there is none for the firewall, and can be deleted", func(ctx SpecContext) {
			s.Refuse(metalsim.AllocateFirewall, noMachine)
			s.Refuse(metalsim.PartitionCapacity, "the database is down")

			Expect(s.reconcile(ctx)).To(beDepleted("size n1-medium-x86 in partition partition-a: 1 more wanted (1 for the firewall), and metal-api does not say how many are free"))

			Expect(s.delete(ctx)).To(Succeed())
			Expect(s.Changes()).To(BeEmpty())
		})

		It("says how many a pool lacks, and can be deleted", func(ctx SpecContext) {
			// The pool's size has four servers.
			s.Metal.AddSizeReservation(metalsim.SizeReservation{PartitionID: fixture.Partition, SizeID: fixture.Size, ProjectID: "another", Amount: 3})
			s.Shoot.Spec.Provider.Workers[0].Minimum = 3

			Expect(s.reconcile(ctx)).To(beDepleted("not enough servers of size c1-medium-x86 in partition partition-a: 2 more wanted (2 for pool default), 0 free (3 more reserved for other projects)"))

			By("retrying the deletion, whose first attempt still finds the failed Machines")
			Expect(s.delete(ctx)).To(beDepleted(noMachine))
			s.Settle(ctx)
			Expect(s.delete(ctx)).To(Succeed())
			Expect(s.Metal.Machines()).To(BeEmpty())
		})

		It("gives no numbers if metal-api has enough by now", func(ctx SpecContext) {
			s.Refuse(metalsim.AllocateMachine, noMachine)
			Expect(s.reconcile(ctx)).To(And(beDepleted("at the last attempt, but reports enough now"), Not(MatchError(ContainSubstring("more wanted")))))
		})
	})
})

var _ = Describe("A running Worker", func() {
	var s testShoot
	BeforeEach(func(ctx SpecContext) { s = newRunningShoot(ctx) })

	It("scales a pool although its firewall's roll lacks a server", func(ctx SpecContext) {
		s.Metal.AddSizeReservation(metalsim.SizeReservation{PartitionID: fixture.Partition, SizeID: "n1-medium-x86", ProjectID: "another", Amount: 1})
		s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.Image = "firewall-ubuntu-3.0.20260601" })
		s.Shoot.Spec.Provider.Workers[0].Minimum = 2

		Expect(s.reconcile(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorInfraResourcesDepleted, "1 more wanted (1 for the firewall), 0 free"))

		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateMachine))
	})

	It("keeps a pinned pool's class through an image change, and rolls that pool alone when the pin goes", func(ctx SpecContext) {
		before := s.class(ctx, "large").Name
		// A leftover of a roll, which sorts after the current class.
		stale := s.class(ctx, "large")
		stale.ObjectMeta = metav1.ObjectMeta{Name: s.Namespace + "-large-zzzzz"}
		stale.SecretRef.Name = stale.Name
		Expect(s.Client.Create(ctx, &corev1.Secret{ObjectMeta: stale.ObjectMeta})).To(Succeed())
		Expect(s.Client.Create(ctx, stale)).To(Succeed())
		s.Shoot.Annotations[metalv1alpha1.AnnotationKeepWorkerHash] = ""
		s.Shoot.Spec.Provider.Workers[1].Machine.Image = &gardencorev1beta1.ShootMachineImage{Name: "debian", Version: new(olderDebian)}
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.class(ctx, "large")).To(And(HaveField("Name", before), HaveField("ProviderSpec.Raw", ContainSubstring("debian-"+olderDebian))))

		s.Shoot.Annotations[metalv1alpha1.AnnotationUseWorkerHashPrefix+"large"] = "zzzzz"
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("use-worker-hash-large"))
		Expect(s.Changes()).To(BeEmpty())

		delete(s.Shoot.Annotations, metalv1alpha1.AnnotationKeepWorkerHash)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateMachine, metalsim.FreeMachine))
		Expect(s.Events()).To(HaveExactElements(
			shootenv.Event("FirewallRequested"), shootenv.Event("PoolRolling", "pool large: class from "+before+" to "+s.class(ctx, "large").Name)))
	})

	It("deletes an unused legacy class secret, and takes the credentials out of one that is in use", func(ctx SpecContext) {
		legacy := map[string]string{fakeseed.LabelLegacyPurpose: "machineclass"}
		unused := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "unused", Labels: legacy}}
		Expect(s.Client.Create(ctx, unused)).To(Succeed())
		for _, pool := range []string{"default", "large"} {
			secret := kube.Read[corev1.Secret](ctx, s.Seed, s.Namespace, s.class(ctx, pool).Name)
			secret.Labels, secret.Data[metalv1alpha1.SecretKeyHMAC] = legacy, []byte("stale-copy")
			Expect(s.Client.Update(ctx, secret)).To(Succeed())
		}
		current, former := s.class(ctx, "default").Name, s.class(ctx, "large").Name
		s.Shoot.Spec.Provider.Workers[1].Machine.Image = s.Shoot.Spec.Provider.Workers[0].Machine.Image

		Expect(s.reconcile(ctx)).To(Succeed())

		Expect(s.Client.Delete(ctx, unused)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		withoutCopy := And(HaveField("DeletionTimestamp", BeNil()), HaveField("Data", Not(HaveKey(metalv1alpha1.SecretKeyHMAC))))
		Expect(kube.Read[corev1.Secret](ctx, s.Seed, s.Namespace, current)).To(And(withoutCopy, HaveField("Labels", HaveKey(v1beta1constants.GardenerPurpose))))
		Expect(kube.Read[corev1.Secret](ctx, s.Seed, s.Namespace, former)).To(withoutCopy)
	})

	It("ends a hibernation only once metal-api has said that no worker is left, and then needs metal-api no more", func(ctx SpecContext) {
		s.Hibernate(true)
		allow := s.Refuse(metalsim.FindMachines, "the database is down")
		Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("the database is down")))
		allow()
		Expect(kubernetesutils.ScaleDeployment(ctx, s.Seed, client.ObjectKey{Namespace: s.Namespace, Name: v1beta1constants.DeploymentNameMachineControllerManager}, 1)).To(Succeed())
		s.Settle(ctx)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.Changes()).To(HaveExactElements(metalsim.FreeMachine, metalsim.FreeMachine))
		Expect(s.Metal.Firewalls()).To(HaveLen(1))

		s.Refuse("", "the database is down")
		Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("searching for the shoot's workers")))
		s.Shoot.Status.IsHibernated = true
		Expect(s.reconcile(ctx)).To(Succeed())
	})

	It("is deleted although its Shoot's controlPlaneConfig does not decode", func(ctx SpecContext) {
		s.Shoot.Spec.Provider.ControlPlaneConfig.Raw = []byte(`{"featureGates": {"disableCsiLvm": "true"}}`)
		Expect(s.reconcile(ctx)).To(MatchError(ContainSubstring("controlPlaneConfig")))

		Expect(s.delete(ctx)).To(Succeed())
		Expect(s.Changes()).To(HaveExactElements(metalsim.FreeMachine, metalsim.FreeMachine, metalsim.FreeMachine))
	})

	It("is not deleted through an endpoint that leads to another installation", func(ctx SpecContext) {
		other := fixture.StartOtherMetal()
		other.AddHMACKey(metalsim.AuthTypeAdmin, string(s.Secret.Data[metalv1alpha1.SecretKeyHMAC]))
		Expect(s.Redirect(other.URL())).To(Succeed())

		Expect(s.delete(ctx)).To(MatchError(ContainSubstring("may be another installation")))

		Expect(s.deployment(ctx, "default").DeletionTimestamp).To(BeNil())
		Expect(s.FirewallDeployment(ctx).DeletionTimestamp).To(BeNil())
	})

	Describe("with a protected node", func() {
		BeforeEach(func(ctx SpecContext) { s.becomeNode(ctx, "large", protection.Protected) })
		beHeld := func(cause string) OmegaMatcher {
			return fixture.FailWith(gardencorev1beta1.ErrorRetryableConfigurationProblem, "in pool large ("+cause+") holds shop/database")
		}

		It("does not begin a hibernation", func(ctx SpecContext) {
			s.Hibernate(true)
			Expect(s.reconcile(ctx)).To(beHeld("hibernation"))
			Expect(s.deployment(ctx, "default").Spec.Replicas).To(BeEquivalentTo(1))
			Expect(s.Events()).To(ContainElement(shootenv.Event("NodeHeld")))
		})

		// This also shows that Gardener's wait still lists the Machines with the client that can interrupt it.
		It("scales a removed pool to zero, and keeps its MachineDeployment", func(ctx SpecContext) {
			s.Shoot.Spec.Provider.Workers = s.Shoot.Spec.Provider.Workers[:1]
			Expect(s.reconcile(ctx)).To(beHeld("pool removal"))
			Expect(s.deployment(ctx, "large")).To(And(HaveField("Spec.Replicas", BeZero()), HaveField("DeletionTimestamp", BeNil())))
		})

		It("is deleted with its Shoot, but not by hand", func(ctx SpecContext) {
			Expect(s.RequestWorkerDeletion(ctx)).To(Succeed())
			Expect(s.run(ctx, (*worker.Actuator).Delete)).To(beHeld("pool removal"))
			Expect(s.Changes()).To(BeEmpty())

			Expect(s.delete(ctx)).To(Succeed())
			Expect(s.Metal.Machines()).To(BeEmpty())
		})
	})
})
