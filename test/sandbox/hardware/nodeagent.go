package hardware

import (
	"context"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-go/api/models"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// updateInPlace does gardener-node-agent's part of an in-place update. It acts on a Node that machine-controller-manager
// has drained and declared ready for it, and reports the result in a label.
func (r *rack) updateInPlace(ctx context.Context, machine *models.V1MachineResponse) error {
	shoot := r.Shoot()
	pool := labelsFromTags(machine.Tags)[v1beta1constants.LabelWorkerPool]
	if shoot == nil || !r.UpdatesInPlace(pool) {
		return nil
	}
	node := &corev1.Node{}
	if err := shoot.Get(ctx, client.ObjectKey{Name: *machine.Allocation.Hostname}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	if metav1.HasLabel(node.ObjectMeta, machinev1alpha1.LabelKeyNodeUpdateResult) || !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == machinev1alpha1.NodeInPlaceUpdate && condition.Reason == machinev1alpha1.ReadyForUpdate
	}) {
		return nil
	}

	patch := client.MergeFrom(node.DeepCopy())
	node.Status.NodeInfo.KubeletVersion = "v" + r.KubeletVersion(pool)
	if err := shoot.Status().Patch(ctx, node, patch); err != nil {
		return err
	}
	patch = client.MergeFrom(node.DeepCopy())
	metav1.SetMetaDataLabel(&node.ObjectMeta, machinev1alpha1.LabelKeyNodeUpdateResult, machinev1alpha1.LabelValueNodeUpdateSuccessful)
	return shoot.Patch(ctx, node, patch)
}
