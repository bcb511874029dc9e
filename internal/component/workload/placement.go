package workload

import (
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PlaceOnSystemPools sends each Deployment among the objects to the pools that allow system components, whatever their
// taints. Gardener does that only for pods in kube-system.
func PlaceOnSystemPools(pools []gardencorev1beta1.Worker, objects []client.Object) []client.Object {
	tolerations := gardenerutils.ExtractSystemComponentsTolerations(pools)
	// Gardener leaves tolerations with the same key in random order, which would restart the pods at each reconcile.
	slices.SortFunc(tolerations, func(a, b corev1.Toleration) int { return strings.Compare(a.String(), b.String()) })
	for _, object := range objects {
		if deployment, ok := object.(*appsv1.Deployment); ok {
			pod := &deployment.Spec.Template.Spec
			pod.Tolerations = append(pod.Tolerations, tolerations...)
			pod.NodeSelector = utils.MergeStringMaps(pod.NodeSelector, map[string]string{v1beta1constants.LabelWorkerPoolSystemComponents: "true"})
		}
	}
	return objects
}
