package e2e_test

import (
	"context"

	druidcorev1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

const (
	extensionName = "gardener-extension-provider-metal"
	sidecarName   = "machine-controller-manager-provider-metal"
)

// labelled returns the metadata of an object that gardenlet marks for the controlplane webhook.
func (s *testShoot) labelled(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name, Labels: map[string]string{
		"provider.extensions.gardener.cloud/mutated-by-controlplane-webhook": "true",
		"worker.gardener.cloud/pool":                                         "default",
	}}
}

// createMutated creates an object, and expects that passing the webhook once more changes nothing.
func createMutated[T client.Object](ctx context.Context, seed client.Client, object T) T {
	GinkgoHelper()
	// A webhook refuses the object until the provider's cache has the shoot's new Cluster.
	Eventually(ctx, seed.Create).WithArguments(object).Should(Succeed())
	generation := object.GetGeneration()
	Expect(seed.Patch(ctx, object, kube.MergePatch(`{"metadata": {"labels": {"again": "true"}}}`))).To(Succeed())
	Expect(object.GetGeneration()).To(Equal(generation), "mutating twice must equal mutating once")
	return object
}

// idleDeployment returns a Deployment for which the sandbox starts nothing.
func (s *testShoot) idleDeployment(name string) *appsv1.Deployment {
	selector := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: s.labelled(name), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: selector},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: name, Image: "example.com/" + name}},
			Volumes:    []corev1.Volume{{Name: "kubeconfig"}},
		}},
	}}
}

func (s *testShoot) sidecar(ctx context.Context) corev1.Container {
	GinkgoHelper()
	containers := createMutated(ctx, s.sandbox.Seed, s.idleDeployment("machine-controller-manager")).Spec.Template.Spec.Containers
	Expect(containers).To(HaveExactElements(HaveField("Name", "machine-controller-manager"), HaveField("Name", sidecarName)))
	return containers[1]
}

// expectCalicoWebhook needs a running shoot, whose API server calls the webhook.
func (s *testShoot) expectCalicoWebhook(ctx context.Context) {
	GinkgoHelper()
	labels := map[string]string{"k8s-app": "calico-node"}
	daemonSet := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "calico-node", Labels: labels}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "calico-node", Image: "example.com/calico", Env: []corev1.EnvVar{{Name: "FELIX_BPFENABLED", Value: "true"}}}},
		}},
	}}
	Expect(s.Client.Create(ctx, daemonSet, client.DryRunAll)).To(Succeed())
	Expect(daemonSet.Spec.Template.Spec.Containers[0].Env).To(ContainElement(HaveField("Name", "FELIX_BPFDATAIFACEPATTERN")))
}

var _ = Describe("The webhooks in the seed", func() {
	It("select only the objects that they change", func(ctx SpecContext) {
		webhooks := read[admissionregistrationv1.MutatingWebhookConfiguration](ctx, landscape.Seed, client.ObjectKey{Name: extensionName}).Webhooks
		selecting := func(name, label string, resources ...string) OmegaMatcher {
			var rules []OmegaMatcher
			for _, resource := range resources {
				rules = append(rules, HaveField("Resources", ConsistOf(resource)))
			}
			return And(HaveField("Name", HavePrefix(name+".")), HaveField("ObjectSelector.MatchLabels", HaveKey(HaveSuffix(label))), HaveField("Rules", ConsistOf(rules)))
		}
		Expect(webhooks).To(ContainElements(
			selecting("controlplane", "mutated-by-controlplane-webhook", "deployments", "verticalpodautoscalers", "operatingsystemconfigs"),
			selecting("controlplane-resource-manager", "garbage-collectable-reference", "configmaps"),
		))
	})

	It("are each called, and have the operator's settings", func(ctx SpecContext) {
		s := newShoot(ctx, landscape, example())
		Expect(s.sidecar(ctx).ImagePullPolicy).To(Equal(corev1.PullAlways))

		osc := createMutated(ctx, landscape.Seed, &extensionsv1alpha1.OperatingSystemConfig{ObjectMeta: s.labelled("nodes"), Spec: extensionsv1alpha1.OperatingSystemConfigSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "debian"},
			Purpose:     extensionsv1alpha1.OperatingSystemConfigPurposeReconcile,
			Units:       []extensionsv1alpha1.Unit{{Name: "kubelet.service", Content: new("[Service]\nExecStart=/opt/bin/kubelet --v=2\n")}},
		}})
		Expect(*osc.Spec.Units[0].Content).To(ContainSubstring("--cloud-provider=external"))

		configMap := createMutated(ctx, landscape.Seed, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: s.Namespace, Name: "gardener-resource-manager-1", Labels: map[string]string{"resources.gardener.cloud/garbage-collectable-reference": "true"},
			},
			Immutable: new(true),
			Data:      map[string]string{"config.yaml": "{targetClientConnection: {namespaces: [kube-system]}}"},
		})
		Expect(configMap.Data["config.yaml"]).To(ContainSubstring("metallb-system"))

		etcd := createMutated(ctx, landscape.Seed, &druidcorev1alpha1.Etcd{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "etcd-main"},
			Spec:       druidcorev1alpha1.EtcdSpec{Replicas: 1, Labels: map[string]string{"app": "etcd"}},
		})
		Expect(etcd.Spec.StorageClass).To(HaveValue(Equal("local")))
	})
})
