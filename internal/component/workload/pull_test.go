package workload_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

var _ = Describe("Pulling images", func() {
	DescribeTable("follows the policy", func(configured string, expected corev1.PullPolicy) {
		Expect(workload.PullFrom(&configv1alpha1.ControllerConfiguration{ImagePullPolicy: configured})).To(HaveField("Policy", expected))
	},
		Entry(nil, "Always", corev1.PullAlways),
		Entry(nil, "Never", corev1.PullNever),
		Entry(nil, "", corev1.PullIfNotPresent),
		Entry(nil, "sometimes", corev1.PullIfNotPresent),
	)

	It("takes back its own secret, and no other, once the operator has emptied it", func() {
		with, err := workload.PullFrom(&configv1alpha1.ControllerConfiguration{ImagePullSecret: &configv1alpha1.ImagePullSecret{EncodedDockerConfigJSON: "e30="}})
		Expect(err).NotTo(HaveOccurred())
		without, err := workload.PullFrom(&configv1alpha1.ControllerConfiguration{ImagePullSecret: &configv1alpha1.ImagePullSecret{}})
		Expect(err).NotTo(HaveOccurred())
		theirs := corev1.LocalObjectReference{Name: "theirs"}
		deployment := workload.ShootWorkload{Pod: corev1.PodSpec{ImagePullSecrets: []corev1.LocalObjectReference{theirs}}}.Deployment()

		Expect(with.ApplyTo([]client.Object{deployment})).To(HaveLen(2))
		Expect(deployment.Spec.Template.Spec.ImagePullSecrets).To(HaveLen(2))
		Expect(without.ApplyTo([]client.Object{deployment})).To(HaveLen(1))
		Expect(deployment.Spec.Template.Spec.ImagePullSecrets).To(ConsistOf(theirs))
	})
})
