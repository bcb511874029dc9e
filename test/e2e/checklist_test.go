package e2e_test

import (
	"cmp"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	seedResource    = "extension-controlplane-seed"
	shootResource   = "extension-controlplane-shoot"
	storageResource = "extension-controlplane-storageclasses"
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

	inShoot := slices.Concat(s.deployed(ctx, shootResource), s.deployed(ctx, storageResource))
	for _, deployment := range fixture.All[*appsv1.Deployment](inShoot) {
		By("checking " + deployment.Name)
		expectDeployment(deployment, inShoot)
		s.expectAdmitted(ctx, deployment.Namespace, deployment.Spec.Template)
	}
	for _, daemonSet := range fixture.All[*appsv1.DaemonSet](inShoot) {
		By("checking " + daemonSet.Name)
		expectDaemonSet(daemonSet, inShoot)
		s.expectAdmitted(ctx, daemonSet.Namespace, daemonSet.Spec.Template)
	}
	expectNoWildcards(slices.Concat(objects, inShoot))
	s.expectNoPullSecret(ctx)
}

// expectNoPullSecret looks where the shoot's owner can.
func (s *testShoot) expectNoPullSecret(ctx context.Context) {
	GinkgoHelper()
	Expect(list(ctx, s.Client, &corev1.SecretList{}).Items).NotTo(ContainElement(HaveField("Type", corev1.SecretTypeDockerConfigJson)))
}

// expectAdmitted asks the shoot's API server, whose Pod Security level is "restricted" by default.
func (s *testShoot) expectAdmitted(ctx context.Context, namespace string, template corev1.PodTemplateSpec) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe", Labels: template.Labels}, Spec: template.Spec}
	Expect(s.Client.Create(ctx, pod, client.DryRunAll)).To(Succeed())
}

func expectDaemonSet(daemonSet *appsv1.DaemonSet, objects []client.Object) {
	Expect(daemonSet.Spec.RevisionHistoryLimit).To(HaveValue(BeEquivalentTo(2)))
	Expect(daemonSet.Spec.Template.Spec.Tolerations).To(ContainElements(
		corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	))
	// Gardener looks for this label in kube-system only.
	const critical = "node.gardener.cloud/critical-component"
	if daemonSet.Namespace == metav1.NamespaceSystem {
		Expect(daemonSet.Labels).To(HaveKeyWithValue(critical, "true"))
	} else {
		Expect(daemonSet.Labels).NotTo(HaveKey(critical))
	}
	Expect(daemonSet.Spec.Template.Labels[critical]).To(Equal(daemonSet.Labels[critical]))
	expectPod(daemonSet.Spec.Template.Spec, objects)
}

func expectDeployment(deployment *appsv1.Deployment, objects []client.Object) {
	Expect(deployment.Spec.RevisionHistoryLimit).To(HaveValue(BeEquivalentTo(2)))
	Expect(deployment.Labels).To(HaveKey(resourcesv1alpha1.HighAvailabilityConfigType))
	Expect(fixture.All[*policyv1.PodDisruptionBudget](objects)).To(ContainElement(And(
		HaveField("Spec.Selector", deployment.Spec.Selector), HaveField("Spec.MaxUnavailable.IntVal", int32(1)))))
	Expect(deployment.Spec.Template.Spec.SecurityContext.RunAsNonRoot).To(HaveValue(BeTrue()))
	expectPod(deployment.Spec.Template.Spec, objects)
}

func expectSeedDeployment(deployment *appsv1.Deployment, objects []client.Object) {
	expectDeployment(deployment, objects)
	Expect(deployment.Labels).To(HaveKeyWithValue("gardener.cloud/role", "controlplane"))
	Expect(deployment.Spec.Template.Labels).To(HaveKeyWithValue("networking.gardener.cloud/to-dns", "allowed"))
	Expect(fixture.All[*vpaautoscalingv1.VerticalPodAutoscaler](objects)).To(ContainElement(And(
		HaveField("Spec.TargetRef.Name", deployment.Name),
		HaveField("Spec.UpdatePolicy.UpdateMode", HaveValue(Equal(vpaautoscalingv1.UpdateModeInPlaceOrRecreate))),
		HaveField("Spec.ResourcePolicy.ContainerPolicies", HaveLen(len(deployment.Spec.Template.Spec.Containers)+1)),
	)))

	pod := deployment.Spec.Template.Spec
	Expect(pod.ImagePullSecrets).To(HaveLen(1))
	Expect(fixture.Named[*corev1.Secret](objects, pod.ImagePullSecrets[0].Name).Data).To(HaveKeyWithValue(".dockerconfigjson", []byte(dockerConfig)))
	Expect(pod.PriorityClassName).To(Equal("gardener-system-300"))
	Expect(pod.Containers[0].Args).To(ContainElement(MatchRegexp(`leader-elect(ion|=true)$`)))
	Expect(cmp.Or(pod.Containers[0].ReadinessProbe, pod.Containers[0].StartupProbe)).NotTo(BeNil())
	// duros-controller has no health endpoint.
	Expect(pod.Containers[0].LivenessProbe == nil).To(Equal(deployment.Name == "duros-controller"))
}

func expectPod(pod corev1.PodSpec, objects []client.Object) {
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
