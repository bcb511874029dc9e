package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationRefusedHardware on a Worker lists the machines.Hardware that its last check has refused. A refused Worker is
// retried for hours, and one question without an answer must not start the roll.
const annotationRefusedHardware = metalv1alpha1.GroupName + "/refused-hardware"

func (d *delegate) refusedHardware() (refused []machines.Hardware) {
	_ = json.Unmarshal([]byte(d.worker.Annotations[annotationRefusedHardware]), &refused) // A damaged record counts as none.
	return refused
}

func (d *delegate) recordRefusedHardware(ctx context.Context, refused []machines.Hardware) error {
	if slices.Equal(refused, d.refusedHardware()) {
		return nil
	}
	// The reply goes to a copy, so that this reconcile goes on with the spec that it has checked.
	w := d.worker.DeepCopy()
	if delete(w.Annotations, annotationRefusedHardware); len(refused) > 0 {
		encoded, _ := json.Marshal(refused) // Strings always encode.
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, annotationRefusedHardware, string(encoded))
	}
	if err := d.seed.Patch(ctx, w, client.MergeFrom(d.worker)); err != nil {
		return fmt.Errorf("recording the refused pools: %w", err)
	}
	return nil
}

// errPoolsKept ends Gardener's reconcile before it changes a pool. The restore then counts as a success.
var errPoolsKept = errors.New("the pools stay as they were in the old seed")

// keepRestoredPools ends a restore without a refused edit, because Gardener lets nobody correct the Shoot until then.
// The next reconcile reports the refusal.
func (d *delegate) keepRestoredPools(ctx context.Context, refusals field.ErrorList) error {
	if err := d.firewalls.Settle(ctx); err != nil {
		return err
	}
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := d.live.List(ctx, deployments, client.InNamespace(d.worker.Namespace)); err != nil {
		return fmt.Errorf("listing the MachineDeployments: %w", err)
	}
	// gardenlet waits for this list, and takes cluster-autoscaler's bounds from it. The edit's bounds could free servers.
	patch := client.MergeFrom(d.worker.DeepCopy())
	d.worker.Status.MachineDeployments, d.worker.Status.MachineDeploymentsLastUpdateTime = nil, new(metav1.Now())
	for _, deployment := range deployments.Items {
		d.worker.Status.MachineDeployments = append(d.worker.Status.MachineDeployments,
			extensionsv1alpha1.MachineDeployment{Name: deployment.Name, Minimum: deployment.Spec.Replicas, Maximum: deployment.Spec.Replicas})
	}
	if err := d.seed.Status().Patch(ctx, d.worker, patch); err != nil {
		return fmt.Errorf("listing the restored pools in the status: %w", err)
	}
	d.events.Warn(events.PoolConfigIgnored, "restore", "The pools stay as they were in the old seed: %s", refusals.ToAggregate())
	return errPoolsKept
}
