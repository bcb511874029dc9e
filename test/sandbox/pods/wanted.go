package pods

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

type wantedPod struct {
	*corev1.Pod
	// workload identifies the Pod's Deployment, or else the Pod.
	workload types.UID
	revision int
}

// wantedPods returns the Pods that should run. Of a Deployment, those are the Pods of the newest revision that has any.
//
// Old and new never overlap, because nothing would keep them from acting at once: firewall-controller-manager has no
// leader election here, and all machine-controller-managers on one host take the same identity.
func wantedPods(pods []corev1.Pod, replicaSets []appsv1.ReplicaSet) map[types.UID]wantedPod {
	setsByUID := map[types.UID]*appsv1.ReplicaSet{}
	for _, set := range replicaSets {
		setsByUID[set.UID] = &set
	}

	wanted, newest := map[types.UID]wantedPod{}, map[types.UID]int{}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		candidate := wantedPod{Pod: &pod, workload: pod.UID}
		if owner := metav1.GetControllerOf(&pod); owner != nil && owner.Kind == "ReplicaSet" {
			set := setsByUID[owner.UID]
			if set == nil {
				continue // The set is being deleted, or has not reached the cache yet.
			}
			if deployment := metav1.GetControllerOf(set); deployment != nil {
				candidate.workload = deployment.UID
				candidate.revision, _ = strconv.Atoi(set.Annotations[revisionAnnotation]) // None counts as the oldest.
			}
		}
		wanted[pod.UID] = candidate
		newest[candidate.workload] = max(newest[candidate.workload], candidate.revision)
	}

	for uid, pod := range wanted {
		if pod.revision < newest[pod.workload] {
			delete(wanted, uid)
		}
	}
	return wanted
}
