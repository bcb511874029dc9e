package integration_test

import (
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	seedResource  = "extension-controlplane-seed"
	shootResource = "extension-controlplane-shoot"
)

// deployed returns what one of the ControlPlane's ManagedResources holds.
func (s *testShoot) deployed(ctx context.Context, name string) []client.Object {
	GinkgoHelper()
	objects, err := managedresources.GetObjects(ctx, s.sandbox.Seed, s.Namespace, name)
	Expect(err).NotTo(HaveOccurred())
	return objects
}

// expectChecklist checks every workload and role that the ControlPlane deploys, so a new one is covered by itself.
func (s *testShoot) expectChecklist(ctx context.Context) {
	objects := s.deployed(ctx, seedResource)
	Expect(fixture.All[*appsv1.Deployment](objects)).NotTo(BeEmpty())
	for _, deployment := range fixture.All[*appsv1.Deployment](objects) {
		By("checking " + deployment.Name)
		expectSeedDeployment(deployment, objects)
	}
	expectNoWildcards(slices.Concat(objects, s.deployed(ctx, shootResource)))
}

func expectSeedDeployment(deployment *appsv1.Deployment, objects []client.Object) {
	Expect(deployment.Spec.RevisionHistoryLimit).To(HaveValue(BeEquivalentTo(2)))
	Expect(deployment.Labels).To(And(HaveKey(resourcesv1alpha1.HighAvailabilityConfigType), HaveKeyWithValue("gardener.cloud/role", "controlplane")))
	Expect(deployment.Spec.Template.Labels).To(HaveKeyWithValue("networking.gardener.cloud/to-dns", "allowed"))
	Expect(fixture.All[*policyv1.PodDisruptionBudget](objects)).To(ContainElement(And(
		HaveField("Spec.Selector", deployment.Spec.Selector), HaveField("Spec.MaxUnavailable.IntVal", int32(1)))))
	Expect(fixture.All[*vpaautoscalingv1.VerticalPodAutoscaler](objects)).To(ContainElement(And(
		HaveField("Spec.TargetRef.Name", deployment.Name),
		HaveField("Spec.UpdatePolicy.UpdateMode", HaveValue(Equal(vpaautoscalingv1.UpdateModeInPlaceOrRecreate))),
		HaveField("Spec.ResourcePolicy.ContainerPolicies", HaveLen(len(deployment.Spec.Template.Spec.Containers)+1)),
	)))

	pod := deployment.Spec.Template.Spec
	expectPod(pod, objects)
	Expect(pod.PriorityClassName).To(Equal("gardener-system-300"))
	Expect(pod.SecurityContext.RunAsNonRoot).To(HaveValue(BeTrue()))
	Expect(pod.Containers[0].Args).To(ContainElement(MatchRegexp(`leader-elect(ion|=true)$`)))
	Expect(pod.Containers[0]).To(And(HaveField("LivenessProbe", Not(BeNil())), HaveField("ReadinessProbe", Not(BeNil()))))
}

func expectPod(pod corev1.PodSpec, objects []client.Object) {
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
		Expect(container.SecurityContext.AllowPrivilegeEscalation).To(HaveValue(BeFalse()))
		Expect(container.SecurityContext.Capabilities.Drop).To(ConsistOf(corev1.Capability("ALL")))
	}
}

func expectNoWildcards(objects []client.Object) {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, role := range fixture.All[*rbacv1.Role](objects) {
		rules[role.Name] = append(rules[role.Name], role.Rules...)
	}
	for _, role := range fixture.All[*rbacv1.ClusterRole](objects) {
		rules[role.Name] = append(rules[role.Name], role.Rules...)
	}
	for name, roleRules := range rules {
		for _, rule := range roleRules {
			// The manager grants this very rule to the firewall.
			if name == "system:firewall-controller-manager" && slices.Equal(rule.Resources, []string{"events"}) {
				continue
			}
			Expect(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs)).NotTo(ContainElement("*"), name)
		}
	}
}
