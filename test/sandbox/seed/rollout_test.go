package seed

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = Describe("The rollout of one replica", func() {
	var (
		ready       = corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}}
		terminating = corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}, Status: ready.Status}
		done        = appsv1.DeploymentStatus{ObservedGeneration: 3, Replicas: 1, UpdatedReplicas: 1}
	)
	waits := func(reason string) types.GomegaMatcher { return MatchError(ContainSubstring(reason)) }

	DescribeTable("is", func(status appsv1.DeploymentStatus, running []corev1.Pod, outcome types.GomegaMatcher) {
		Expect(checkRollout(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Generation: 3}, Status: status}, running)).To(outcome)
	},
		Entry("done with its one ready Pod", done, []corev1.Pod{ready}, Succeed()),
		Entry("not done by an earlier generation's status", appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 1, UpdatedReplicas: 1}, []corev1.Pod{ready}, waits("generation 3")),
		Entry("not done while only the old Pod exists", appsv1.DeploymentStatus{ObservedGeneration: 3, Replicas: 1}, []corev1.Pod{ready}, waits("0 of them updated")),
		Entry("not done beside the old Pod", done, []corev1.Pod{terminating, ready}, waits("it has 2 pods")),
		Entry("not done with a Pod that is going", done, []corev1.Pod{terminating}, waits("terminating")),
		Entry("not done with a Pod that has not started", done, []corev1.Pod{{}}, waits("has not started")),
	)
})
