package controlplane_test

import (
	"context"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

const sidecarName = "machine-controller-manager-provider-metal"

// newWebhook returns the webhook in a seed that has the example Shoot, with the edits.
func newWebhook(pull workload.Pull, shootEdits ...string) *extensionswebhook.Webhook {
	GinkgoHelper()
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace}, Spec: extensionsv1alpha1.ClusterSpec{
		CloudProfile: runtime.RawExtension{Raw: fixture.Example("cloudprofile.yaml", "CloudProfile")},
		Shoot:        runtime.RawExtension{Raw: fixture.Example("shoot.yaml", "Shoot").With(shootEdits...)},
	}}
	vector, err := images.Load("", "")
	Expect(err).NotTo(HaveOccurred())
	webhook, err := controlplane.New(&inmemory.Manager{Client: inmemory.Client(cluster)}, controlplane.Options{Images: vector, Pull: pull})
	Expect(err).NotTo(HaveOccurred())
	return webhook
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name}
}

func deployment(name string) *appsv1.Deployment {
	object := &appsv1.Deployment{ObjectMeta: named(name)}
	object.Spec.Template.Spec.Containers = []corev1.Container{{Name: name}}
	return object
}

var _ = Describe("The controlplane webhook", func() {
	machineControllerManagerPod := func(ctx context.Context, pull workload.Pull) corev1.PodSpec {
		GinkgoHelper()
		mutated, err := inmemory.Admit(ctx, newWebhook(pull), deployment("machine-controller-manager"), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(mutated.Spec.Template.Spec.Containers).To(HaveExactElements(HaveField("Name", "machine-controller-manager"), HaveField("Name", sidecarName)))
		return mutated.Spec.Template.Spec
	}

	It("adds our driver, which keeps an unready machine for seven days", func(ctx SpecContext) {
		pod := machineControllerManagerPod(ctx, workload.Pull{})
		sidecar := pod.Containers[1]
		Expect(sidecar.Image).To(ContainSubstring("/gardener-extension-provider-metal:"))
		Expect(sidecar.Args[0]).To(Equal("machine-controller"))
		var timeouts []string
		Expect(sidecar.Args).To(ContainElement(HavePrefix("--machine-health-timeout"), &timeouts))
		Expect(timeouts).To(ConsistOf("--machine-health-timeout=10080m"))
		Expect(pod.ImagePullSecrets).To(BeEmpty())
	})

	It("requests the driver's measured memory, and sets no limit that a large shoot would exceed", func(ctx SpecContext) {
		sidecar := machineControllerManagerPod(ctx, workload.Pull{}).Containers[1]
		Expect(sidecar.Resources.Requests.Memory().String()).To(Equal("40Mi"))
		Expect(sidecar.Resources.Limits).To(BeEmpty())
		Expect(sidecar.Env).To(ContainElement(corev1.EnvVar{Name: "GOGC", Value: "25"}))
	})

	It("pulls the driver's image as the operator has configured", func(ctx SpecContext) {
		pull, err := workload.PullFrom(&configv1alpha1.ControllerConfiguration{
			ImagePullPolicy: "Always", ImagePullSecret: &configv1alpha1.ImagePullSecret{EncodedDockerConfigJSON: "e30="},
		})
		Expect(err).NotTo(HaveOccurred())
		pod := machineControllerManagerPod(ctx, pull)
		Expect(pod.Containers[1].ImagePullPolicy).To(Equal(corev1.PullAlways))
		Expect(pod.ImagePullSecrets).To(HaveLen(1))
	})

	It("scales the driver", func(ctx SpecContext) {
		vpa := &vpaautoscalingv1.VerticalPodAutoscaler{ObjectMeta: named("machine-controller-manager-vpa")}
		Expect(inmemory.Admit(ctx, newWebhook(workload.Pull{}), vpa, nil)).To(HaveField("Spec.ResourcePolicy.ContainerPolicies", ConsistOf(And(
			HaveField("ContainerName", sidecarName), HaveField("ControlledValues", HaveValue(BeEquivalentTo("RequestsOnly")))))))
	})

	DescribeTable("does not change the Deployment", func(ctx SpecContext, name string) {
		Expect(inmemory.Admit(ctx, newWebhook(workload.Pull{}), deployment(name), nil)).To(HaveField("Spec", deployment(name).Spec))
	},
		Entry(nil, "kube-apiserver"),
		Entry(nil, "kube-controller-manager"),
		Entry(nil, "vpn-seed-server"),
	)
})
