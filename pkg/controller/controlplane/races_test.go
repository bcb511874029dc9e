package controlplane_test

import (
	"context"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = Describe("A ControlPlane beside a controller that is still at work", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newShoot(ctx) })

	// reconcileDuring lets the other controller finish in the actuator's given wait, or else after the actuator has returned.
	reconcileDuring := func(ctx context.Context, wait int, finish func(context.Context)) {
		GinkgoHelper()
		waits := 0
		s.onWait = func(ctx context.Context) {
			if waits++; waits == wait {
				finish(ctx)
			}
			s.applyResources(ctx)
		}
		Expect(s.try(ctx)).To(Succeed())
		if waits < wait {
			finish(ctx)
		}
		Expect(waits).To(BeNumerically("<=", wait), "it waits no longer than it must")
	}

	Describe("in a deletion with a broken configuration", func() {
		needed := []string{"cloud-controller-manager", "firewall-controller-manager"}
		beginDeletion := func(ctx context.Context) {
			GinkgoHelper()
			s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.PartitionID = "elsewhere" })
			Expect(s.BeginDeletion(ctx)).To(Succeed())
		}
		applyHibernation := func(ctx context.Context) {
			for _, name := range needed {
				Expect(kubernetesutils.ScaleDeployment(ctx, seed, client.ObjectKey{Namespace: s.Namespace, Name: name}, 0)).To(Succeed())
			}
		}
		expectAwake := func(ctx context.Context) {
			GinkgoHelper()
			for _, name := range needed {
				Expect(kube.Read[appsv1.Deployment](ctx, s.Client, s.Namespace, name).Spec.Replicas).To(HaveValue(BeEquivalentTo(1)), name)
			}
		}

		It("stays awake after a periodic apply that began before the pause", func(ctx SpecContext) {
			s.hibernate()
			s.reconcile(ctx)
			beginDeletion(ctx)
			reconcileDuring(ctx, 1, applyHibernation)
			expectAwake(ctx)
		})

		It("stays awake after the hibernation's own apply, which had not yet scaled it down", func(ctx SpecContext) {
			s.reconcile(ctx)
			s.hibernate()
			Expect(s.try(ctx)).To(Succeed())
			beginDeletion(ctx)
			reconcileDuring(ctx, 1, applyHibernation)
			expectAwake(ctx)
		})

		It("is woken although the resource manager never answers", func(ctx SpecContext) {
			s.hibernate()
			s.reconcile(ctx)
			beginDeletion(ctx)
			s.onWait = func(context.Context) {}
			Expect(s.try(ctx)).To(Succeed())
			expectAwake(ctx)
		})

		It("does not pause the resource manager for a shoot that is awake", func(ctx SpecContext) {
			s.reconcile(ctx)
			beginDeletion(ctx)
			s.reconcile(ctx)
			Expect(kube.Read[resourcesv1alpha1.ManagedResource](ctx, s.Client, s.Namespace, seedResource).Annotations).NotTo(HaveKey(resourcesv1alpha1.Ignore))
		})
	})

	It("removes a class that duros-controller writes after the Duros resource has gone", func(ctx SpecContext) {
		s.reconfigure(ctx, disableCSILVM)
		// The resource manager deletes a Deployment in the foreground, so it stays for as long as its pod.
		controller := kube.Read[appsv1.Deployment](ctx, s.Client, s.Namespace, "duros-controller")
		Expect(controllerutils.AddFinalizers(ctx, s.Client, controller, metav1.FinalizerDeleteDependents)).To(Succeed())
		s.edit(disableDuros)

		reconcileDuring(ctx, 2, func(ctx context.Context) {
			Expect(client.IgnoreAlreadyExists(inShoot.Create(ctx, &storagev1.StorageClass{ObjectMeta: named("gold"), Provisioner: durosv1.CSIDriver}))).To(Succeed())
			Expect(controllerutils.RemoveAllFinalizers(ctx, s.Client, controller)).To(Succeed())
		})

		Expect(storageClasses(ctx)).To(BeEmpty())
	})
})
