package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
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
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		// The reply goes to a copy, so that this reconcile goes on with the spec that it has checked.
		w := &extensionsv1alpha1.Worker{}
		if err := d.live.Get(ctx, client.ObjectKeyFromObject(d.worker), w); err != nil {
			return err
		}
		before := w.DeepCopy()
		if delete(w.Annotations, annotationRefusedHardware); len(refused) > 0 {
			encoded, _ := json.Marshal(refused) // Strings always encode.
			metav1.SetMetaDataAnnotation(&w.ObjectMeta, annotationRefusedHardware, string(encoded))
		}
		if err := d.seed.Patch(ctx, w, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		// Later patches of this reconcile lock on the version, which must not count our own write as another's.
		if before.ResourceVersion == d.worker.ResourceVersion {
			d.worker.ResourceVersion, d.worker.Annotations = w.ResourceVersion, w.Annotations
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("recording the refused pools: %w", err)
	}
	return nil
}

// keepPools ends a reconcile that has refused a pool. No other pool changes either, because an edit may shrink or remove
// a pool in favour of the refused one. A shoot that has run still gets its firewall.
func (d *delegate) keepPools(ctx context.Context, refusals field.ErrorList) error {
	endsRestore := shoot.IsMigrating(d.cluster.Shoot) && restoreMayEndEarly(d.cluster)
	if !d.hasRun() && !endsRestore {
		return errorcode.Configuration(refusals)
	}
	if err := d.prepareForPools(ctx); err != nil {
		return err
	}
	if endsRestore {
		return d.keepRestoredPools(ctx, refusals)
	}
	return errorcode.Errorf(gardencorev1beta1.ErrorRetryableConfigurationProblem, "%s", refusals.ToAggregate())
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
