package pods

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

var _ = It("takes only the restarts during a wait for a crash loop", func() {
	restarts, pod := restartCounts{}, &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{RestartCount: 18}}}}
	Expect(restarts.isCrashLooping(pod)).To(BeFalse())
	pod.Status.ContainerStatuses[0].RestartCount += crashLoopRestarts
	Expect(restarts.isCrashLooping(pod)).To(BeTrue())
})
