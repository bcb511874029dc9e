// Package checklist holds rendered workloads to Gardener's component checklist.
package checklist

import (
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// ExpectDeployment checks a Deployment and its companions among the objects.
func ExpectDeployment(deployment *appsv1.Deployment, objects []client.Object) {
	Expect(deployment.Spec.RevisionHistoryLimit).NotTo(BeNil())
	Expect(deployment.Labels).To(HaveKey(resourcesv1alpha1.HighAvailabilityConfigType))
	Expect(fixture.All[*policyv1.PodDisruptionBudget](objects)).To(ContainElement(And(
		HaveField("Spec.Selector", deployment.Spec.Selector), HaveField("Spec.MaxUnavailable.IntVal", int32(1)))))
	Expect(deployment.Spec.Template.Spec.SecurityContext.RunAsNonRoot).To(HaveValue(BeTrue()))
	ExpectPod(deployment.Spec.Template.Spec, objects)
}

// ExpectPod checks a pod that was rendered with the built-in images and the pull policy Always.
func ExpectPod(pod corev1.PodSpec, objects []client.Object) {
	Expect(pod.PriorityClassName).NotTo(BeEmpty())
	if pod.ServiceAccountName == "" {
		Expect(pod.AutomountServiceAccountToken).To(HaveValue(BeFalse()))
	} else {
		Expect(fixture.Named[*corev1.ServiceAccount](objects, pod.ServiceAccountName).AutomountServiceAccountToken).To(HaveValue(BeFalse()))
	}
	Expect(pod.Affinity).To(BeNil())
	Expect(pod.SecurityContext.SeccompProfile.Type).To(Equal(corev1.SeccompProfileTypeRuntimeDefault))
	for _, container := range pod.Containers {
		Expect(container.Image).To(MatchRegexp(`^(ghcr|quay)\.io/.+:v`))
		Expect(container.Resources.Requests).To(And(HaveKey(corev1.ResourceCPU), HaveKey(corev1.ResourceMemory)))
		Expect(container.Resources.Limits).To(BeEmpty())
		Expect(container.ImagePullPolicy).To(Equal(corev1.PullAlways))
		// It mounts volumes on the host.
		if container.Name == "csi-lvm-reviver" {
			continue
		}
		Expect(container.SecurityContext.AllowPrivilegeEscalation).To(HaveValue(BeFalse()))
		Expect(container.SecurityContext.Capabilities.Drop).To(ConsistOf(corev1.Capability("ALL")))
	}
}
