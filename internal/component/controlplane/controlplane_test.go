package controlplane_test

import (
	"net/netip"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("The components", func() {
	var values controlplane.Values
	secrets := workload.Secrets{}
	for _, config := range controlplane.SecretConfigs(fixture.Namespace) {
		secrets[config.Config.GetName()] = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: config.Config.GetName()}}
	}
	BeforeEach(func() {
		values = controlplane.Values{Shoot: fixture.Shoot("baseline"), Classes: storage.Classes{Local: true}}
		values.NodeCIDR = netip.MustParsePrefix("10.0.0.0/22")
	})
	inShoot := func() []client.Object { return slices.Concat(values.ShootObjects(secrets), values.StorageObjects()) }
	inSeed := func() []client.Object {
		GinkgoHelper()
		objects, err := values.SeedObjects(&extensionscontroller.Cluster{Shoot: &gardencorev1beta1.Shoot{}}, secrets, nil, false)
		Expect(err).NotTo(HaveOccurred())
		return objects
	}

	DescribeTable("get the pull secret", func(inShoots bool, namespaces []string) {
		var err error
		values.Pull, err = workload.PullFrom(&configv1alpha1.ControllerConfiguration{
			ImagePullSecret: &configv1alpha1.ImagePullSecret{EncodedDockerConfigJSON: "e30=", InShoots: inShoots},
		})
		Expect(err).NotTo(HaveOccurred())
		objects := slices.Concat(inSeed(), inShoot())
		var copies []string
		for _, secret := range fixture.All[*corev1.Secret](objects) {
			if secret.Type == corev1.SecretTypeDockerConfigJson {
				copies = append(copies, secret.Namespace)
			}
		}
		Expect(copies).To(ConsistOf(namespaces))
		for _, deployment := range fixture.All[*appsv1.Deployment](objects) {
			Expect(deployment.Spec.Template.Spec.ImagePullSecrets != nil).To(Equal(slices.Contains(namespaces, deployment.Namespace)), deployment.Name)
		}
	},
		Entry("in the seed alone", false, []string{fixture.Namespace}),
		Entry("in the shoot too if the operator asks", true, []string{fixture.Namespace, "kube-system", "firewall", "metallb-system", "csi-lvm"}),
	)

	It("stay in the namespaces that the shoot's resource manager sees", func() {
		for _, object := range inShoot() {
			Expect(object.GetNamespace()).To(BeElementOf("", "kube-system", "firewall", "metallb-system", "csi-lvm"), object.GetName())
		}
	})

	It("run on the pools for system components, whatever their taints, and are rendered alike each time", func() {
		pool := func(taint string, allowed bool) gardencorev1beta1.Worker {
			return gardencorev1beta1.Worker{
				Taints:           []corev1.Taint{{Key: "dedicated", Value: taint, Effect: corev1.TaintEffectNoSchedule}},
				SystemComponents: &gardencorev1beta1.WorkerSystemComponents{Allow: allowed},
			}
		}
		values.Shoot.Pools = []gardencorev1beta1.Worker{pool("web", true), pool("gpu", false), pool("db", true), pool("cache", true)}
		for range 10 {
			Expect(fixture.All[*appsv1.Deployment](inShoot())).To(And(HaveLen(4), HaveEach(HaveField("Spec.Template.Spec", And(
				HaveField("Tolerations", HaveExactElements(HaveField("Value", "cache"), HaveField("Value", "db"), HaveField("Value", "web"))),
				HaveField("NodeSelector", HaveKeyWithValue("worker.gardener.cloud/system-components", "true")),
			)))))
		}
	})

	It("reach the seed's ingress on any port, unlike a pod that dials what a tenant names", func() {
		values.Config.NetworkPolicies = &configv1alpha1.NetworkPolicies{IngressController: &configv1alpha1.IngressController{Namespace: "istio-ingress"}}
		policy := fixture.Named[*networkingv1.NetworkPolicy](inSeed(), "allow-to-ingress-controller").Spec
		Expect(policy.Egress).To(ConsistOf(HaveField("Ports", BeEmpty())))
		isSelected := func(deployment *appsv1.Deployment) bool {
			return labels.SelectorFromSet(policy.PodSelector.MatchLabels).Matches(labels.Set(deployment.Spec.Template.Labels))
		}
		Expect(fixture.All[*appsv1.Deployment](inSeed())).To(HaveEach(Satisfy(isSelected)))
		Expect(workload.SeedDeployment{PublicOnly: true}.Deployment()).NotTo(Satisfy(isSelected))
	})

	It("let the owner scrape MetalLB by its annotations, and replace its pods quickly", func() {
		Expect([]corev1.PodTemplateSpec{
			fixture.Named[*appsv1.Deployment](inShoot(), "controller").Spec.Template, fixture.Named[*appsv1.DaemonSet](inShoot(), "speaker").Spec.Template,
		}).To(HaveEach(And(
			HaveField("Annotations", And(HaveKeyWithValue("prometheus.io/scrape", "true"), HaveKeyWithValue("prometheus.io/port", "7472"))),
			HaveField("Spec.TerminationGracePeriodSeconds", HaveValue(BeNumerically("<=", 2))),
			HaveField("Spec.NodeSelector", HaveKeyWithValue("kubernetes.io/os", "linux")),
		)))
	})

	It("keep csi-lvm for its old volumes where csi-driver-lvm does not look for it", func() {
		values.Classes.Local, values.KeepsLocalVolumes, values.CSILVMLocation = false, true, csilvm.Location{InKubeSystem: true}
		objects := values.StorageObjects()
		Expect(fixture.All[*storagev1.StorageClass](objects)).To(BeEmpty())
		Expect(fixture.All[*corev1.Namespace](objects)).To(BeEmpty())
		Expect(fixture.All[*networkingv1.NetworkPolicy](objects)).To(ConsistOf(HaveField("Spec.PodSelector.MatchLabels", Not(BeEmpty()))))
		Expect(objects).To(HaveEach(HaveField("ObjectMeta.Namespace", BeElementOf("", "kube-system"))))
		Expect(fixture.All[*rbacv1.ClusterRoleBinding](objects)).To(ConsistOf(HaveField("Subjects", ConsistOf(HaveField("Namespace", "kube-system")))))
		Expect(fixture.Named[*appsv1.Deployment](objects, "csi-lvm-controller").Spec.Template.Spec.Containers[0].Env).To(
			ContainElement(corev1.EnvVar{Name: "CSI_LVM_PROVISIONER_NAMESPACE", Value: "kube-system"}))
	})

	DescribeTable("keep both revivers while csi-lvm moves", func(toKubeSystem bool) {
		values.CSILVMLocation = csilvm.Location{InKubeSystem: toKubeSystem, Moving: true}
		Expect(fixture.All[*appsv1.DaemonSet](values.StorageObjects())).To(ConsistOf(HaveField("Namespace", "csi-lvm"), HaveField("Namespace", "kube-system")))
		Expect(fixture.All[*corev1.Namespace](values.StorageObjects())).To(ConsistOf(HaveField("Name", "csi-lvm")))
	},
		Entry("to kube-system", true),
		Entry("back", false),
	)

	It("keep the firewall open to the storage for the extension that has taken Duros over", func() {
		values.DurosSystem.Endpoints = []string{"198.51.100.10:4420"}
		Expect(values.Policies().StorageEndpoints).To(BeEmpty())
		values.HasDurosSuccessor = true
		Expect(values.Policies().StorageEndpoints).To(HaveLen(1))
	})
})
