package e2e_test

import (
	"context"
	"errors"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func attachStorage(config *metalv1alpha1.InfrastructureConfig) {
	config.Firewall.Networks = append(config.Firewall.Networks, "partition-storage")
}

// defaultClasses returns the names of the shoot's default StorageClasses.
func (s *testShoot) defaultClasses(ctx context.Context) []string {
	GinkgoHelper()
	var names []string
	for _, class := range list(ctx, s.Client, &storagev1.StorageClassList{}).Items {
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			names = append(names, class.Name)
		}
	}
	return names
}

func (s *testShoot) apiServerRules(ctx context.Context) []firewallv1.EgressRule {
	GinkgoHelper()
	return read[firewallv1.ClusterwideNetworkPolicy](ctx, s.Client, client.ObjectKey{Namespace: "firewall", Name: "allow-to-apiserver"}).Spec.Egress
}

func (s *testShoot) expectEvent(ctx context.Context, reason string) {
	GinkgoHelper()
	Eventually(ctx, func(ctx context.Context) []corev1.Event {
		return list(ctx, s.sandbox.Seed, &corev1.EventList{}, client.InNamespace(s.Namespace)).Items
	}).Should(ContainElement(And(HaveField("Reason", reason), HaveField("InvolvedObject.Kind", "ControlPlane"))))
}

// requestControlPlane asks for a reconcile of the ControlPlane alone.
func (s *testShoot) requestControlPlane(ctx context.Context) {
	GinkgoHelper()
	controlPlane := inSeed[extensionsv1alpha1.ControlPlane](ctx, s, s.Name)
	Expect(s.sandbox.Seed.Patch(ctx, controlPlane, mergePatch(`{"metadata": {"annotations": {"gardener.cloud/operation": "reconcile"}}}`))).To(Succeed())
}

var _ = Describe("A Cilium shoot with Duros", Ordered, func() {
	var s *testShoot
	BeforeAll(func(ctx SpecContext) {
		m := example("cilium")
		Expect(m.EditInfrastructureConfig(attachStorage)).To(Succeed())
		s = newShoot(ctx, landscape, m)
	})
	reconfigure := func(ctx context.Context, edit func(*metalv1alpha1.ControlPlaneConfig)) {
		GinkgoHelper()
		s.editControlPlane(edit)
		Expect(s.Reconcile(ctx)).To(Succeed())
	}

	It("comes up healthy without MetalLB and csi-lvm, with the best Duros class as its default", func(ctx SpecContext) {
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.WaitForConditions(ctx)).To(Succeed())
		s.expectInventory(ctx, everyShoot, withDuros)
		s.expectChecklist(ctx)
		s.expectRights(ctx, durosRights)
		for _, kind := range []string{"clusterconfigs", "peerconfigs", "advertisements", "nodeconfigoverrides"} {
			s.expectRights(ctx, []right{{"kube-system:cloud-controller-manager", true, "create", "ciliumbgp" + kind + ".cilium.io", "", ""}})
		}
		Expect(s.deployed(ctx, storageResource)).To(BeEmpty())
		Expect(s.defaultClasses(ctx)).To(ConsistOf("gold"))
		Expect(inSeed[durosv1.Duros](ctx, s, "shoot-default-storage").Spec).To(Equal(durosv1.Spec{
			MetalProjectID: s.project,
			StorageClasses: []durosv1.StorageClass{{Name: "silver", Replicas: 2}, {Name: "gold", Replicas: 3, Default: true}},
		}))
	})

	It("changes nothing on a second reconcile", func(ctx SpecContext) {
		s.expectQuietReconcile(ctx)
	})

	It("never keeps a second default", func(ctx SpecContext) {
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.FeatureGates.DurosStorageEncryption, config.CustomDefaultStorageClass = new(true), &metalv1alpha1.CustomDefaultStorageClass{ClassName: "sealed"}
		})
		Eventually(ctx, s.defaultClasses).Should(ConsistOf("sealed"))

		By("withdrawing that class without naming another")
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DurosStorageEncryption = nil })
		Expect(s.defaultClasses(ctx)).To(BeEmpty())
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.CustomDefaultStorageClass = nil })
		Eventually(ctx, s.defaultClasses).Should(ConsistOf("gold"))

		By("moving the default to csi-lvm")
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.FeatureGates, config.CustomDefaultStorageClass = metalv1alpha1.ControlPlaneFeatures{}, nil
			config.CsiLvm = &metalv1alpha1.CsiLvmConfig{DevicePattern: "/dev/sd[b-d]"}
		})
		Eventually(ctx, s.defaultClasses).Should(ConsistOf("csi-lvm"))
		Expect(read[appsv1.Deployment](ctx, s.Client, client.ObjectKey{Namespace: "csi-lvm", Name: "csi-lvm-controller"}).Spec.Template.Spec.Containers[0].Env).To(ContainElements(
			corev1.EnvVar{Name: "CSI_LVM_DEVICE_PATTERN", Value: "/dev/sd[b-d]"}, corev1.EnvVar{Name: "CSI_LVM_PULL_POLICY", Value: "Always"}))
	})

	It("has a csi-lvm that the resource manager leaves as it is", func(ctx SpecContext) {
		controller := func(ctx context.Context) *appsv1.Deployment {
			return read[appsv1.Deployment](ctx, s.Client, client.ObjectKey{Namespace: "csi-lvm", Name: "csi-lvm-controller"})
		}
		Eventually(ctx, controller).Should(HaveField("Annotations", HaveKey("deployment.kubernetes.io/revision")))
		before := controller(ctx).Generation
		// The next apply puts the class back, and sees the Deployment too.
		Expect(s.Client.Delete(ctx, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "csi-lvm"}})).To(Succeed())
		Expect(landscape.Seed.Patch(ctx, inSeed[resourcesv1alpha1.ManagedResource](ctx, s, storageResource),
			mergePatch(`{"metadata": {"annotations": {"gardener.cloud/operation": "reconcile"}}}`))).To(Succeed())
		Eventually(ctx, s.defaultClasses).Should(ConsistOf("csi-lvm"))
		s.expectInventory(ctx, everyShoot, withDuros, withLocalVolumes)
		Expect(controller(ctx).Generation).To(Equal(before))
		s.expectRights(ctx, []right{{"csi-lvm:csi-lvm-controller", true, "update", "leases.coordination.k8s.io", "csi-lvm", "metal-stack.io-csi-lvm"}})
	})

	It("is told when its default class is none of ours", func(ctx SpecContext) {
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.CustomDefaultStorageClass = &metalv1alpha1.CustomDefaultStorageClass{ClassName: "glod"}
		})
		Eventually(ctx, s.defaultClasses).Should(BeEmpty())
		s.expectEvent(ctx, "UnknownDefaultStorageClass")
	})

	// No controller runs here that would lift a volume's protection.
	deleteVolume := func(ctx context.Context, volume *corev1.PersistentVolume) {
		GinkgoHelper()
		Expect(s.Client.Patch(ctx, volume, mergePatch(`{"metadata": {"finalizers": null}}`))).To(Succeed())
		Expect(s.Client.Delete(ctx, volume)).To(Succeed())
	}

	It("keeps csi-lvm until the last volume is gone, out of the way of csi-driver-lvm", func(ctx SpecContext) {
		node := s.nodesOf(ctx, s.Object().Spec.Provider.Workers[0].Name)[0]
		claim := s.addVolume(ctx, node)
		volume := read[corev1.PersistentVolume](ctx, s.Client, client.ObjectKey{Name: claim.Spec.VolumeName})
		Expect(s.Client.Patch(ctx, volume, mergePatch(`{"metadata": {"annotations": {"pv.kubernetes.io/provisioned-by": "metal-stack.io/csi-lvm"}}}`))).To(Succeed())
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableCsiLvm = new(true) })
		objects := s.deployed(ctx, storageResource)
		Expect(fixture.All[*appsv1.DaemonSet](objects)).To(ConsistOf(HaveField("Namespace", "csi-lvm")))
		Expect(fixture.All[*storagev1.StorageClass](objects)).To(BeEmpty())
		s.expectEvent(ctx, "LocalVolumesRemain")

		By("adopting it after a migration, which leaves the objects without their ManagedResource")
		resource := inSeed[resourcesv1alpha1.ManagedResource](ctx, s, storageResource)
		Expect(landscape.Seed.Patch(ctx, resource, mergePatch(`{"spec": {"keepObjects": true}}`))).To(Succeed())
		Expect(landscape.Seed.Delete(ctx, resource)).To(Succeed())
		Eventually(ctx, landscape.Seed.Get).WithArguments(s.key(storageResource), resource).Should(beGone())
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(fixture.All[*appsv1.DaemonSet](s.deployed(ctx, storageResource))).To(ConsistOf(HaveField("Namespace", "csi-lvm")))

		By("meeting the two conditions under which csi-driver-lvm's extension starts")
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Extensions = []gardencorev1beta1.Extension{{Type: "csi-driver-lvm"}}
		})
		Expect(s.Reconcile(ctx)).To(Succeed())
		Eventually(ctx, s.Client.Get).WithArguments(client.ObjectKey{Name: "csi-lvm"}, &corev1.Namespace{}).Should(beGone())
		Expect(list(ctx, s.Client, &storagev1.StorageClassList{}).Items).NotTo(ContainElement(HaveField("Provisioner", "metal-stack.io/csi-lvm")))
		Eventually(ctx, s.Client.Get).WithArguments(client.ObjectKey{Namespace: "kube-system", Name: "csi-lvm-reviver"}, &appsv1.DaemonSet{}).Should(Succeed())
		Expect(s.Client.Delete(ctx, nodeNamed(node), client.DryRunAll)).To(MatchError(ContainSubstring(claim.Name)))

		By("moving back when that is undone")
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Extensions = nil })
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableCsiLvm = nil })
		Expect(s.Client.Get(ctx, client.ObjectKey{Namespace: "csi-lvm", Name: "csi-lvm-reviver"}, &appsv1.DaemonSet{})).To(Succeed())
		Expect(fixture.All[*appsv1.DaemonSet](s.deployed(ctx, storageResource))).To(ConsistOf(HaveField("Namespace", "csi-lvm")))

		deleteVolume(ctx, volume)
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableCsiLvm = new(true) })
		Expect(s.deployed(ctx, storageResource)).To(BeEmpty())
	})

	It("loses a disabled Duros with its last volume, and gets it back", func(ctx SpecContext) {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "remote"}, Spec: corev1.PersistentVolumeSpec{
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: durosv1.CSIDriver, VolumeHandle: "nguid:1"}},
		}}
		driver := &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: durosv1.CSIDriver}}
		Expect(errors.Join(s.Client.Create(ctx, volume), s.Client.Create(ctx, driver))).To(Succeed())
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.FeatureGates.DisableDuros, config.CustomDefaultStorageClass = new(true), nil
		})
		s.expectInventory(ctx, everyShoot, withDuros)
		Expect(s.defaultClasses(ctx)).To(BeEmpty())
		s.expectEvent(ctx, "DurosVolumesRemain")

		By("handing it to the extension duros, which uses the same names")
		duros := inSeed[durosv1.Duros](ctx, s, "shoot-default-storage")
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Extensions = []gardencorev1beta1.Extension{{Type: "duros"}}
		})
		Expect(s.Reconcile(ctx)).To(Succeed())
		Eventually(ctx, inSeed[resourcesv1alpha1.ManagedResource]).WithArguments(s, seedResource).Should(
			HaveField("Status.Resources", Not(ContainElement(HaveField("Kind", "Duros")))))
		Expect(landscape.Seed.Get(ctx, s.key("duros-controller"), &appsv1.Deployment{})).To(beGone())
		Expect(inSeed[durosv1.Duros](ctx, s, duros.Name).UID).To(Equal(duros.UID))
		Expect(s.policies(ctx)).To(ContainElement("allow-to-storage"))

		By("finding the volume in a seed that knows nothing of Duros, as after a migration")
		Expect(landscape.Seed.Delete(ctx, duros)).To(Succeed())
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Extensions = nil })
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectInventory(ctx, everyShoot, withDuros)

		By("keeping it for a snapshot too")
		snapshot := &unstructured.Unstructured{}
		Expect(snapshot.UnmarshalJSON(fixture.FromYAML(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotContent, metadata: {name: remote}, ` +
			`spec: {driver: ` + durosv1.CSIDriver + `, deletionPolicy: Delete, source: {snapshotHandle: "nguid:2"}, volumeSnapshotRef: {namespace: default, name: remote}}}`))).To(Succeed())
		Expect(s.Client.Create(ctx, snapshot)).To(Succeed())
		deleteVolume(ctx, volume)
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectInventory(ctx, everyShoot, withDuros)

		Expect(s.Client.Delete(ctx, snapshot)).To(Succeed())
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectInventory(ctx, everyShoot)
		Expect(list(ctx, s.Client, &storagev1.StorageClassList{}).Items).NotTo(ContainElement(HaveField("Name", BeElementOf("silver", "gold"))))
		Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(driver), driver)).To(beGone())

		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableDuros = nil })
		Eventually(ctx, s.defaultClasses).Should(ConsistOf("gold"))
	})

	It("waits for a missing DNSRecord, and follows a host name in it", func(ctx SpecContext) {
		record := inSeed[extensionsv1alpha1.DNSRecord](ctx, s, s.Name+"-external")
		Expect(landscape.Seed.Patch(ctx, record, mergePatch(`{"metadata": {"annotations": {"confirmation.gardener.cloud/deletion": "true"}}}`))).To(Succeed())
		Expect(landscape.Seed.Delete(ctx, record)).To(Succeed())
		s.requestControlPlane(ctx)
		Eventually(ctx, lastError[extensionsv1alpha1.ControlPlane](s)).Should(
			And(Not(BeNil()), HaveField("Codes", BeEmpty()), HaveField("Description", ContainSubstring("DNSRecord "+record.Name))))

		record.ResourceVersion, record.Spec.RecordType, record.Spec.Values = "", extensionsv1alpha1.DNSRecordTypeCNAME, []string{"balancer.example.com"}
		Expect(landscape.Seed.Create(ctx, record)).To(Succeed())
		Eventually(ctx, s.apiServerRules).Should(ConsistOf(And(HaveField("To", BeEmpty()), HaveField("ToFQDNs", ConsistOf(HaveField("MatchName", record.Spec.Name))))))
		Expect(landscape.Seed.Delete(ctx, record)).To(Succeed())
	})

	It("needs no DNSRecord if its DNS is unmanaged", func(ctx SpecContext) {
		dns := s.Object().Spec.DNS
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			//nolint:staticcheck // Gardener has no other way to say "unmanaged".
			shoot.Spec.DNS = &gardencorev1beta1.DNS{Domain: new("own.example.com"), Providers: []gardencorev1beta1.DNSProvider{{Type: new("unmanaged")}}}
		})
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		s.requestControlPlane(ctx)
		Eventually(ctx, s.apiServerRules).Should(ConsistOf(HaveField("ToFQDNs", ConsistOf(HaveField("MatchName", "api.own.example.com")))))
		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.DNS = dns })
	})

	It("scales its control plane down for hibernation without metal-api or a DNSRecord, and keeps its choices", func(ctx SpecContext) {
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)}
		})
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		inject("", 0, metalsim.RawReply(http.StatusBadGateway, "text/html", "down"))
		replicas := func(ctx context.Context, name string) int32 {
			return *inSeed[appsv1.Deployment](ctx, s, name).Spec.Replicas
		}

		s.requestControlPlane(ctx)
		Eventually(ctx, replicas).WithArguments("duros-controller").Should(BeZero())
		Expect(replicas(ctx, "firewall-controller-manager")).To(BeEquivalentTo(1))

		Expect(landscape.Seed.Patch(ctx, inSeed[appsv1.Deployment](ctx, s, "kube-apiserver"), mergePatch(`{"spec": {"replicas": 0}}`))).To(Succeed())
		Eventually(ctx, replicas).WithArguments("firewall-controller-manager").Should(BeZero())
		Eventually(ctx, replicas).WithArguments("cloud-controller-manager").Should(BeZero())
		Expect(inSeed[appsv1.Deployment](ctx, s, "cloud-controller-manager").Spec.Template.Spec.Containers[0].Env).To(
			ContainElement(corev1.EnvVar{Name: "METAL_DEFAULT_EXTERNAL_NETWORK_ID", Value: internet}))
	})

	It("is woken for its deletion in its own project, although that was edited, and leaves nothing", func(ctx SpecContext) {
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = "elsewhere" })
		deleted := inBackground(ctx, s.Delete)
		Eventually(ctx, func(ctx context.Context) *appsv1.Deployment {
			return inSeed[appsv1.Deployment](ctx, s, "cloud-controller-manager")
		}).Should(And(
			HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(1))),
			HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Env", ContainElement(corev1.EnvVar{Name: "METAL_PROJECT_ID", Value: s.project})))),
		))
		Expect(deleted()).To(Succeed())
		s.expectNothingLeft()
	})
})
