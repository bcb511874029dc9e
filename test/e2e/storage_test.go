package e2e_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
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
	Expect(s.sandbox.Seed.Patch(ctx, controlPlane, kube.MergePatch(`{"metadata": {"annotations": {"gardener.cloud/operation": "reconcile"}}}`))).To(Succeed())
}

// These specs need the real resource manager or firewall-controller-manager. The other cases of storage, DNS and
// hibernation are tested beside pkg/controller/controlplane.
var _ = Describe("A forbidden Cilium shoot with Duros and without SSH access", Ordered, long, func() {
	var s *testShoot
	BeforeAll(func(ctx SpecContext) {
		m := example("cilium")
		Expect(m.EditInfrastructureConfig(attachStorage)).To(Succeed())
		Expect(m.EditControlPlaneConfig(func(config *metalv1alpha1.ControlPlaneConfig) {
			config.NetworkAccessType = new(metalv1alpha1.NetworkAccessForbidden)
		})).To(Succeed())
		m.Shoot.Spec.Provider.WorkersSettings = &gardencorev1beta1.WorkersSettings{SSHAccess: &gardencorev1beta1.SSHAccess{Enabled: false}}
		s = newShoot(ctx, landscape, m)
	})
	reconfigure := func(ctx context.Context, edit func(*metalv1alpha1.ControlPlaneConfig)) {
		GinkgoHelper()
		s.editControlPlane(edit)
		Expect(s.Reconcile(ctx)).To(Succeed())
	}

	It("comes up confined", func(ctx SpecContext) {
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectReadyNodes(ctx, 1)

		Expect(s.machines("machine")[0].Allocation).To(And(
			HaveField("SSHPubKeys", BeEmpty()),
			HaveField("DNSServers", ContainElement(HaveField("IP", HaveValue(Equal("198.51.100.53"))))),
			HaveField("NtpServers", ConsistOf(HaveField("Address", HaveValue(Equal("198.51.100.123"))))),
		))
		Expect(s.firewallSpec(ctx)).To(And(
			HaveField("DNSServerAddress", "198.51.100.53"),
			HaveField("AllowedNetworks.Egress", ConsistOf("192.0.2.0/24", "198.51.100.0/24")),
			HaveField("SSHPublicKeys", ConsistOf(HaveSuffix("ssh-access-disabled"))),
		))
		Expect(s.operatingSystemConfigs(ctx)).To(And(HaveLen(2), HaveEach(HaveField("Spec.ProviderConfig.Raw", ContainSubstring("registry.example.com")))))
	})

	It("is healthy without MetalLB and csi-lvm, with only the partition's services opened and the best Duros class as its default", func(ctx SpecContext) {
		Expect(s.WaitForConditions(ctx)).To(Succeed())
		s.expectInventory(ctx, everyShoot, withDuros)
		s.expectChecklist(ctx)
		Expect(s.policies(ctx)).To(ConsistOf(isolatedPolicies))
		s.expectRights(ctx, durosRights)
		for _, kind := range []string{"clusterconfigs", "peerconfigs", "advertisements", "nodeconfigoverrides"} {
			s.expectRights(ctx, []right{{"kube-system:cloud-controller-manager", true, "create", "ciliumbgp" + kind + ".cilium.io", "", ""}})
		}
		Expect(s.deployed(ctx, storageResource)).To(BeEmpty())
		Expect(s.defaultClasses(ctx)).To(ConsistOf("gold"))
		Expect(inSeed[durosv1.Duros](ctx, s, "shoot-default-storage").Spec.MetalProjectID).To(Equal(s.project))
	})

	It("changes nothing on a second reconcile", func(ctx SpecContext) {
		s.expectQuietReconcile(ctx)
	})

	It("moves the default class to csi-lvm, and is opened without a roll when it becomes restricted", func(ctx SpecContext) {
		landscape.Metal.ResetCalls()
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.FeatureGates.DisableCsiLvm, config.NetworkAccessType = nil, new(metalv1alpha1.NetworkAccessRestricted)
		})
		Eventually(ctx, s.defaultClasses).Should(ConsistOf("csi-lvm"))
		Expect(s.firewallSpec(ctx).AllowedNetworks).To(BeZero())
		Expect(s.policies(ctx)).To(ConsistOf(isolatedPolicies))
		Expect(changes(landscape.Metal)).To(BeEmpty())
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
			kube.MergePatch(`{"metadata": {"annotations": {"gardener.cloud/operation": "reconcile"}}}`))).To(Succeed())
		Eventually(ctx, s.defaultClasses).Should(ConsistOf("csi-lvm"))
		s.expectInventory(ctx, everyShoot, withDuros, withLocalVolumes)
		Expect(controller(ctx).Generation).To(Equal(before))
		s.expectRights(ctx, []right{{"csi-lvm:csi-lvm-controller", true, "update", "leases.coordination.k8s.io", "csi-lvm", "metal-stack.io-csi-lvm"}})
	})

	// No controller runs here that would lift a volume's protection.
	deleteVolume := func(ctx context.Context, volume *corev1.PersistentVolume) {
		GinkgoHelper()
		Expect(s.Client.Patch(ctx, volume, kube.MergePatch(`{"metadata": {"finalizers": null}}`))).To(Succeed())
		Expect(s.Client.Delete(ctx, volume)).To(Succeed())
	}

	It("keeps csi-lvm until the last volume is gone, out of the way of csi-driver-lvm", func(ctx SpecContext) {
		node := s.nodesOf(ctx, s.Object().Spec.Provider.Workers[0].Name)[0]
		claim := s.addVolume(ctx, node)
		volume := read[corev1.PersistentVolume](ctx, s.Client, client.ObjectKey{Name: claim.Spec.VolumeName})
		Expect(s.Client.Patch(ctx, volume, kube.MergePatch(`{"metadata": {"annotations": {"pv.kubernetes.io/provisioned-by": "metal-stack.io/csi-lvm"}}}`))).To(Succeed())
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableCsiLvm = new(true) })
		objects := s.deployed(ctx, storageResource)
		Expect(fixture.All[*appsv1.DaemonSet](objects)).To(ConsistOf(HaveField("Namespace", "csi-lvm")))
		Expect(fixture.All[*storagev1.StorageClass](objects)).To(BeEmpty())
		s.expectEvent(ctx, "LocalVolumesRemain")

		By("adopting it after a migration, which leaves the objects without their ManagedResource")
		resource := inSeed[resourcesv1alpha1.ManagedResource](ctx, s, storageResource)
		Expect(landscape.Seed.Patch(ctx, resource, kube.MergePatch(`{"spec": {"keepObjects": true}}`))).To(Succeed())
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

	It("hands Duros to the extension duros, which uses the same names, and takes it back", func(ctx SpecContext) {
		duros := inSeed[durosv1.Duros](ctx, s, "shoot-default-storage")
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Extensions = []gardencorev1beta1.Extension{{Type: "duros"}}
		})
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableDuros = new(true) })
		Eventually(ctx, inSeed[resourcesv1alpha1.ManagedResource]).WithArguments(s, seedResource).Should(
			HaveField("Status.Resources", Not(ContainElement(HaveField("Kind", "Duros")))))
		Expect(landscape.Seed.Get(ctx, s.key("duros-controller"), &appsv1.Deployment{})).To(beGone())
		Expect(inSeed[durosv1.Duros](ctx, s, duros.Name).UID).To(Equal(duros.UID))
		Expect(s.policies(ctx)).To(ContainElement("allow-to-storage"))

		s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Extensions = nil })
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableDuros = nil })
		s.expectInventory(ctx, everyShoot, withDuros)
	})

	It("loses a disabled Duros that has no volumes", func(ctx SpecContext) {
		reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) { config.FeatureGates.DisableDuros = new(true) })
		s.expectInventory(ctx, everyShoot)
		Expect(list(ctx, s.Client, &storagev1.StorageClassList{}).Items).NotTo(ContainElement(HaveField("Name", BeElementOf("silver", "gold"))))
	})

	It("scales its control plane down for hibernation, beside a firewall that has no owner", func(ctx SpecContext) {
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)}
		})
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		ownerless := &list(ctx, landscape.Seed, &firewallv2.FirewallList{}, client.InNamespace(s.Namespace)).Items[0]
		ownerless.ObjectMeta, ownerless.Status = metav1.ObjectMeta{Namespace: s.Namespace, Name: "ownerless"}, firewallv2.FirewallStatus{}
		Expect(landscape.Seed.Create(ctx, ownerless)).To(Succeed())
		Eventually(s.machines).WithArguments("firewall").Should(HaveLen(2))

		Expect(landscape.Seed.Patch(ctx, inSeed[appsv1.Deployment](ctx, s, "kube-apiserver"), kube.MergePatch(`{"spec": {"replicas": 0}}`))).To(Succeed())
		s.requestControlPlane(ctx)
		for _, name := range []string{"firewall-controller-manager", "cloud-controller-manager"} {
			Eventually(ctx, inSeed[appsv1.Deployment]).WithArguments(s, name).Should(HaveField("Spec.Replicas", HaveValue(BeZero())))
		}
		// An apply that is still under way could undo the wake-up that follows.
		Eventually(ctx, func(ctx context.Context) error {
			return health.CheckManagedResource(inSeed[resourcesv1alpha1.ManagedResource](ctx, s, seedResource))
		}).Should(Succeed())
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
