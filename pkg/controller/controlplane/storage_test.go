package controlplane_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

const (
	localVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: local, annotations: {pv.kubernetes.io/provisioned-by: metal-stack.io/csi-lvm}},
		spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /tmp/csi-lvm/local}}}`
	durosVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: remote},
		spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: ` + durosv1.CSIDriver + `, volumeHandle: "nguid:1"}}}`
	durosSnapshot = `{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotContent, metadata: {name: remote},
		spec: {driver: ` + durosv1.CSIDriver + `, deletionPolicy: Delete, source: {snapshotHandle: "nguid:2"}, volumeSnapshotRef: {namespace: default, name: remote}}}`
	durosDriver = `{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: ` + durosv1.CSIDriver + `}, spec: {}}`
)

func storageClasses(ctx context.Context) []storagev1.StorageClass {
	GinkgoHelper()
	classes := &storagev1.StorageClassList{}
	Expect(inShoot.List(ctx, classes)).To(Succeed())
	return classes.Items
}

func defaultClasses(ctx context.Context) (names []string) {
	GinkgoHelper()
	for _, class := range storageClasses(ctx) {
		if class.Annotations[csilvm.AnnotationDefaultClass] == "true" {
			names = append(names, class.Name)
		}
	}
	return names
}

func disableCSILVM(config *metalv1alpha1.ControlPlaneConfig) {
	config.FeatureGates.DisableCsiLvm = new(true)
}
func disableDuros(config *metalv1alpha1.ControlPlaneConfig) {
	config.FeatureGates.DisableDuros = new(true)
}

func beNotFound() OmegaMatcher { return MatchError(apierrors.IsNotFound, "IsNotFound") }

var _ = Describe("A shoot's storage", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newShoot(ctx) })
	expectNoAnnotations := func(ctx context.Context) {
		GinkgoHelper()
		Expect(kube.Read[extensionsv1alpha1.ControlPlane](ctx, s.Client, s.Namespace, s.Shoot.Name).Annotations).To(BeEmpty())
	}
	revivers := func(ctx context.Context) (namespaces []string) {
		for _, reviver := range fixture.All[*appsv1.DaemonSet](s.deployed(ctx, storageResource)) {
			namespaces = append(namespaces, reviver.Namespace)
		}
		return namespaces
	}

	Describe("has one default class", func() {
		It("at most, whichever way it changes", func(ctx SpecContext) {
			s.reconfigure(ctx, disableCSILVM)
			Expect(kube.Read[durosv1.Duros](ctx, s.Client, s.Namespace, "shoot-default-storage").Spec.StorageClasses).To(Equal(
				[]durosv1.StorageClass{{Name: "silver", Replicas: 2}, {Name: "gold", Replicas: 3, Default: true}}))
			Expect(defaultClasses(ctx)).To(ConsistOf("gold"))

			s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
				config.FeatureGates.DurosStorageEncryption, config.CustomDefaultStorageClass = new(true), &metalv1alpha1.CustomDefaultStorageClass{ClassName: "sealed"}
			})
			Expect(defaultClasses(ctx)).To(ConsistOf("sealed"))
			Expect(s.events).NotTo(Receive())

			By("withdrawing that class without naming another")
			s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DurosStorageEncryption = nil })
			Expect(defaultClasses(ctx)).To(BeEmpty())
			Expect(s.events).To(Receive(ContainSubstring("UnknownDefaultStorageClass")))

			s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.CustomDefaultStorageClass = nil })
			Expect(defaultClasses(ctx)).To(ConsistOf("gold"))
			s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableCsiLvm = nil })
			Expect(defaultClasses(ctx)).To(ConsistOf("csi-lvm"))
			expectNoAnnotations(ctx)
		})

		It("also after a reconcile that timed out while duros-controller put the old mark back", func(ctx SpecContext) {
			s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
				config.FeatureGates.DurosStorageEncryption, config.CustomDefaultStorageClass = new(true), &metalv1alpha1.CustomDefaultStorageClass{ClassName: "sealed"}
			})
			s.edit(func(config *metalv1alpha1.ControlPlaneConfig) {
				config.FeatureGates.DurosStorageEncryption, config.CustomDefaultStorageClass = nil, nil
			})
			s.onWait = func(context.Context) {}
			Expect(s.try(ctx)).To(MatchError(ContainSubstring("waiting for the Duros resource to give up the default class")))
			s.maintainDurosClasses(ctx)
			s.applyResources(ctx)
			Expect(defaultClasses(ctx)).To(ConsistOf("csi-lvm", "sealed"))

			s.reconcile(ctx)
			Expect(defaultClasses(ctx)).To(ConsistOf("csi-lvm"))
		})
	})

	Describe("with csi-lvm disabled", func() {
		BeforeEach(func(ctx SpecContext) { s.reconcile(ctx) })

		It("keeps the workloads without their class until the last volume is gone", func(ctx SpecContext) {
			removeVolume := addToShoot(ctx, localVolume)
			s.reconfigure(ctx, disableCSILVM)
			Expect(revivers(ctx)).To(ConsistOf("csi-lvm"))
			Expect(storageClasses(ctx)).NotTo(ContainElement(HaveField("Name", "csi-lvm")))
			Expect(s.events).To(Receive(ContainSubstring("LocalVolumesRemain")))

			removeVolume(ctx)
			s.reconcile(ctx)
			Expect(s.deployed(ctx, storageResource)).To(BeEmpty())
		})

		It("moves them out of csi-driver-lvm's way and back, and is never without a reviver", func(ctx SpecContext) {
			addToShoot(ctx, localVolume)
			waits := 0
			s.onWait = func(ctx context.Context) {
				waits++
				Expect(revivers(ctx)).To(ConsistOf("csi-lvm", "kube-system"))
				s.applyResources(ctx)
			}
			s.Shoot.Spec.Extensions = []gardencorev1beta1.Extension{{Type: "csi-driver-lvm"}}
			s.reconfigure(ctx, disableCSILVM)
			Expect(revivers(ctx)).To(ConsistOf("kube-system"))

			s.Shoot.Spec.Extensions = nil
			s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableCsiLvm = nil })
			Expect(revivers(ctx)).To(ConsistOf("csi-lvm"))
			Expect(waits).To(Equal(2))
		})

		It("adopts what a migration has left without a ManagedResource, and then removes it", func(ctx SpecContext) {
			Expect(s.Client.Delete(ctx, &resourcesv1alpha1.ManagedResource{ObjectMeta: named(storageResource)})).To(Succeed())
			addToShoot(ctx, `{apiVersion: apps/v1, kind: DaemonSet,
				metadata: {namespace: kube-system, name: csi-lvm-reviver, annotations: {resources.gardener.cloud/origin: "other:shoot--dev--a/`+storageResource+`"}},
				spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`)
			s.reconfigure(ctx, disableCSILVM)
			Expect(revivers(ctx)).To(ConsistOf("kube-system"))
			s.reconcile(ctx)
			Expect(s.deployed(ctx, storageResource)).To(BeEmpty())
		})
	})

	Describe("with Duros disabled", func() {
		BeforeEach(func(ctx SpecContext) { s.reconfigure(ctx, disableCSILVM) })
		hasDuros := func(ctx context.Context) bool {
			GinkgoHelper()
			has := s.deploys(ctx, seedResource, "shoot-default-storage")
			Expect(s.deploys(ctx, shootResource, "allow-to-storage")).To(Equal(has))
			return has
		}

		It("keeps it for a volume or a snapshot, removes it with the last one, and can get it back", func(ctx SpecContext) {
			addToShoot(ctx, durosDriver)
			removeVolume := addToShoot(ctx, durosVolume)
			s.reconfigure(ctx, disableDuros)
			Expect(hasDuros(ctx)).To(BeTrue())
			Expect(defaultClasses(ctx)).To(BeEmpty())
			Expect(s.events).To(Receive(ContainSubstring("DurosVolumesRemain")))

			removeSnapshot := addToShoot(ctx, durosSnapshot)
			removeVolume(ctx)
			s.reconcile(ctx)
			Expect(hasDuros(ctx)).To(BeTrue())

			removeSnapshot(ctx)
			s.reconcile(ctx)
			Expect(hasDuros(ctx)).To(BeFalse())
			Expect(storageClasses(ctx)).To(BeEmpty())
			Expect(inShoot.Get(ctx, client.ObjectKey{Name: durosv1.CSIDriver}, &storagev1.CSIDriver{})).To(beNotFound())
			expectNoAnnotations(ctx)

			s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableDuros = nil })
			Expect(defaultClasses(ctx)).To(ConsistOf("gold"))
		})

		It("keeps the driver for a volume that is created during the removal", func(ctx SpecContext) {
			addToShoot(ctx, durosDriver)
			s.onWait = func(ctx context.Context) {
				addToShoot(ctx, durosVolume)
				s.applyResources(ctx)
			}
			s.edit(disableDuros)
			Expect(s.try(ctx)).To(MatchError(ContainSubstring("was created while Duros was being removed")))
			Expect(inShoot.Get(ctx, client.ObjectKey{Name: durosv1.CSIDriver}, &storagev1.CSIDriver{})).To(Succeed())
			s.reconcile(ctx)
			Expect(hasDuros(ctx)).To(BeTrue())
		})

		It("finds a volume from a seed that has no Duros resource, as after a migration", func(ctx SpecContext) {
			addToShoot(ctx, durosVolume)
			Expect(s.Client.Delete(ctx, &durosv1.Duros{ObjectMeta: named("shoot-default-storage")})).To(Succeed())
			s.reconfigure(ctx, disableDuros)
			Expect(hasDuros(ctx)).To(BeTrue())
		})

		It("hands the resource to the extension duros, and keeps the firewall open for it", func(ctx SpecContext) {
			before := kube.Read[durosv1.Duros](ctx, s.Client, s.Namespace, "shoot-default-storage")
			s.Shoot.Spec.Extensions = []gardencorev1beta1.Extension{{Type: "duros"}}
			s.reconfigure(ctx, disableDuros)
			Expect(kube.Read[durosv1.Duros](ctx, s.Client, s.Namespace, before.Name)).To(Equal(before))
			Expect(s.Client.Get(ctx, client.ObjectKey{Name: "duros-controller"}, &appsv1.Deployment{})).To(beNotFound())
			Expect(s.deploys(ctx, shootResource, "allow-to-storage")).To(BeTrue())
		})
	})

	It("stays as it is deployed while the shoot hibernates, whose API server may be gone", func(ctx SpecContext) {
		s.reconcile(ctx)
		Expect(s.Client.Delete(ctx, &corev1.Secret{ObjectMeta: named("gardener-internal")})).To(Succeed())
		s.hibernate()
		s.edit(disableCSILVM)
		s.reconfigure(ctx, disableDuros)
		Expect(revivers(ctx)).To(ConsistOf("csi-lvm"))
		Expect(s.deploys(ctx, seedResource, "shoot-default-storage")).To(BeTrue())
	})
})
