package seed

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

// checkRollout says why the Pods, which were listed after the Deployment was read, are not just the ready ones of its
// template. It counts them, because a Deployment that returns to an earlier template keeps the condition of a finished
// rollout until its first Pod appears.
func checkRollout(deployment *appsv1.Deployment, running []corev1.Pod) error {
	wanted, status := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status
	if status.ObservedGeneration != deployment.Generation {
		return fmt.Errorf("generation %d has not been observed", deployment.Generation)
	}
	if status.UpdatedReplicas != wanted || status.Replicas != wanted || len(running) != int(wanted) {
		return fmt.Errorf("it has %d pods, %d of them updated, and wants %d", len(running), status.UpdatedReplicas, wanted)
	}
	for _, pod := range running {
		if pod.DeletionTimestamp != nil {
			return fmt.Errorf("pod %s is terminating", pod.Name)
		}
		if err := pods.Check(&pod); err != nil {
			return err
		}
	}
	return nil
}
