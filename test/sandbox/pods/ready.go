package pods

import (
	"context"
	"errors"
	"fmt"

	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// crashLoopRestarts is the number of restarts after which a program counts as broken, and no longer as started too early.
const crashLoopRestarts = 3

// WaitForDeployment waits until a Deployment is rolled out and ready. It gives up on one whose program keeps exiting.
func WaitForDeployment(ctx context.Context, reader client.Reader, key client.ObjectKey) error {
	restarts := restartCounts{}
	return steps.WaitFor(ctx, "Deployment "+key.String(), func(ctx context.Context) error {
		deployment := &appsv1.Deployment{}
		if err := reader.Get(ctx, key, deployment); err != nil {
			return err
		}
		pods := &corev1.PodList{}
		if err := reader.List(ctx, pods, client.InNamespace(key.Namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if err := Check(&pod); err != nil {
				if restarts.isCrashLooping(&pod) {
					return steps.Final(err)
				}
				return err
			}
		}
		if err := health.CheckDeployment(deployment); err != nil {
			return errors.Join(CheckCreation(deployment), err)
		}
		if progressing, reason := health.IsDeploymentProgressing(deployment); progressing {
			return errors.New(reason)
		}
		// A Deployment that returns to an earlier template keeps the condition of a finished rollout for a moment.
		if status := deployment.Status; status.UpdatedReplicas != status.Replicas {
			return fmt.Errorf("%d of %d pods are updated", status.UpdatedReplicas, status.Replicas)
		}
		return nil
	})
}

// Check says why a Pod is not ready, if it is not.
func Check(pod *corev1.Pod) error {
	for _, condition := range pod.Status.Conditions {
		if condition.Type != corev1.PodReady {
			continue
		}
		if condition.Status == corev1.ConditionTrue {
			return nil
		}
		return fmt.Errorf("pod %s: %s", pod.Name, condition.Message)
	}
	return fmt.Errorf("pod %s has not started", pod.Name)
}

// CheckCreation says why the API server refuses a Deployment's Pods, if it does.
func CheckCreation(deployment *appsv1.Deployment) error {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return fmt.Errorf("deployment %s: %s", deployment.Name, condition.Message)
		}
	}
	return nil
}

// restartCounts holds how often each container had restarted when its Pod was first seen unready.
type restartCounts map[string]int32

// isCrashLooping reports whether a Pod has an unready container that has exited again and again since then. Earlier
// exits may have had a cause that is gone, such as an API server that was down.
func (first restartCounts) isCrashLooping(pod *corev1.Pod) bool {
	for _, status := range pod.Status.ContainerStatuses {
		key := pod.Name + "/" + status.Name
		if _, seen := first[key]; !seen {
			first[key] = status.RestartCount
		}
		if !status.Ready && status.RestartCount-first[key] >= crashLoopRestarts {
			return true
		}
	}
	return false
}
