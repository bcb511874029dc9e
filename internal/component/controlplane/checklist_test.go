package controlplane_test

import (
	"cmp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/checklist"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// Every workload and role is checked, so a new one is covered by itself.
var _ = DescribeTable("Gardener's component checklist holds for a shoot with", func(network string, workloads int) {
	s := fixture.Shoot("forbidden")
	s.Networking.Type = &network
	s.Isolation().RegistryMirrors[0].MirrorOf = []string{"ghcr.io", "quay.io"}
	inSeed, inShoot, storage := render(fullValues(s))
	inShoot = slices.Concat(inShoot, storage)
	all := slices.Concat(inSeed, inShoot)
	Expect(len(fixture.All[*appsv1.Deployment](all)) + len(fixture.All[*appsv1.DaemonSet](all))).To(BeNumerically(">=", workloads))

	for _, deployment := range fixture.All[*appsv1.Deployment](inSeed) {
		By("checking " + deployment.Name)
		expectSeedDeployment(deployment, inSeed)
	}
	for _, deployment := range fixture.All[*appsv1.Deployment](inShoot) {
		By("checking " + deployment.Name)
		checklist.ExpectDeployment(deployment, inShoot)
	}
	for _, daemonSet := range fixture.All[*appsv1.DaemonSet](inShoot) {
		By("checking " + daemonSet.Name)
		expectDaemonSet(daemonSet, inShoot)
	}
	expectNoWildcards(all)
},
	Entry("Calico", "calico", 10),
	Entry("Cilium", "cilium", 7),
)

func expectDaemonSet(daemonSet *appsv1.DaemonSet, objects []client.Object) {
	Expect(daemonSet.Spec.RevisionHistoryLimit).NotTo(BeNil())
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
	checklist.ExpectPod(daemonSet.Spec.Template.Spec, objects)
}

func expectSeedDeployment(deployment *appsv1.Deployment, objects []client.Object) {
	checklist.ExpectDeployment(deployment, objects)
	Expect(deployment.Labels).To(HaveKeyWithValue("gardener.cloud/role", "controlplane"))
	Expect(deployment.Spec.Template.Labels).To(HaveKeyWithValue("networking.gardener.cloud/to-dns", "allowed"))
	Expect(fixture.All[*vpaautoscalingv1.VerticalPodAutoscaler](objects)).To(ContainElement(And(
		HaveField("Spec.TargetRef.Name", deployment.Name),
		HaveField("Spec.UpdatePolicy.UpdateMode", HaveValue(Equal(vpaautoscalingv1.UpdateModeInPlaceOrRecreate))),
		HaveField("Spec.ResourcePolicy.ContainerPolicies", HaveLen(len(deployment.Spec.Template.Spec.Containers)+1)),
	)))

	pod := deployment.Spec.Template.Spec
	Expect(pod.ImagePullSecrets).To(HaveLen(1))
	Expect(fixture.Named[*corev1.Secret](objects, pod.ImagePullSecrets[0].Name).Data).To(HaveKeyWithValue(".dockerconfigjson", []byte("{}")))
	Expect(pod.PriorityClassName).To(HavePrefix("gardener-system-"))
	Expect(pod.Containers[0].Args).To(ContainElement(MatchRegexp(`leader-elect(ion|=true)$`)))
	Expect(cmp.Or(pod.Containers[0].ReadinessProbe, pod.Containers[0].StartupProbe)).NotTo(BeNil())
	// duros-controller has no health endpoint.
	Expect(pod.Containers[0].LivenessProbe == nil).To(Equal(deployment.Name == "duros-controller"))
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
			// firewall-controller-manager insists on this very rule.
			if name == "firewall-controller-shoot-access-shoot-firewall" && slices.Equal(rule.Resources, []string{"events"}) {
				continue
			}
			Expect(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs)).NotTo(ContainElement("*"), name)
		}
	}
}
