package gardenlet

import (
	"context"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func lastOperation(
	operation gardencorev1beta1.LastOperationType, state gardencorev1beta1.LastOperationState, progress int32, description string,
) *gardencorev1beta1.LastOperation {
	return &gardencorev1beta1.LastOperation{Type: operation, State: state, Progress: progress, Description: description, LastUpdateTime: metav1.Now()}
}

func (r *shootReconciler) reportSuccess(ctx context.Context, operation gardencorev1beta1.LastOperationType, description string) error {
	return r.report(ctx, func(status *gardencorev1beta1.ShootStatus) {
		status.LastOperation = lastOperation(operation, gardencorev1beta1.LastOperationStateSucceeded, 100, description)
		status.LastErrors = nil
	})
}

// reportFailure writes the error into the Shoot's status. It schedules a retry, unless the error has a code that Gardener does not retry.
func (r *shootReconciler) reportFailure(ctx context.Context, operation gardencorev1beta1.LastOperationType, failure error) error {
	lastError := gardencorev1beta1.LastError{Description: failure.Error(), Codes: v1beta1helper.ExtractErrorCodes(failure), LastUpdateTime: new(metav1.Now())}
	state, next := gardencorev1beta1.LastOperationStateFailed, "Edit the Shoot, or annotate it with gardener.cloud/operation=retry."
	if !v1beta1helper.HasNonRetryableErrorCode(lastError) {
		state, next = gardencorev1beta1.LastOperationStateError, "The next attempt is in "+retryDelay.String()+"."
		r.retryAt = time.Now().Add(retryDelay)
	}
	r.say("  %s: The operation has ended with the state %s: %s", r.key.Name, state, failure)

	return r.report(ctx, func(status *gardencorev1beta1.ShootStatus) {
		var progress int32
		if status.LastOperation != nil {
			progress = status.LastOperation.Progress
		}
		status.LastOperation = lastOperation(operation, state, progress, failure.Error()+"\n"+next)
		status.LastErrors = []gardencorev1beta1.LastError{lastError}
	})
}

// report changes the Shoot's status, and brings the health conditions up to date with it.
func (r *shootReconciler) report(ctx context.Context, change func(*gardencorev1beta1.ShootStatus)) error {
	object, err := r.read(ctx, r.Garden.Client)
	if err != nil {
		return err
	}
	status := object.Status.DeepCopy()
	change(status)
	status.ObservedGeneration = r.generation
	if shoot := r.shoot.Load(); shoot != nil {
		// Until the ControlPlane and the Worker exist, and once they are gone, there are no conditions to read.
		conditions, _ := shoot.Conditions(ctx)
		status.Conditions, status.IsHibernated = conditions, shoot.Object().Status.IsHibernated
	}

	if equality.Semantic.DeepEqual(*status, object.Status) {
		return nil
	}
	patch := client.MergeFrom(object.DeepCopy())
	object.Status = *status
	return r.Garden.Client.Status().Patch(ctx, object, patch)
}

// reportNodeNetwork writes the network that the provider has allocated into the Shoot's spec.
func (r *shootReconciler) reportNodeNetwork(ctx context.Context, shoot *Shoot) error {
	nodes := shoot.Object().Spec.Networking.Nodes
	var before int64
	object, err := r.edit(ctx, func(object *gardencorev1beta1.Shoot) {
		before = object.Generation
		if object.Spec.Networking.Nodes == nil && object.DeletionTimestamp == nil {
			object.Spec.Networking.Nodes = nodes
		}
	})
	// The running flow already uses this network, so the new generation needs no further reconcile.
	if err == nil && before == r.generation {
		r.generation = object.Generation
	}
	return err
}

// edit changes the Shoot in the garden, and returns the result. It writes nothing if nothing changes.
func (r *shootReconciler) edit(ctx context.Context, change func(*gardencorev1beta1.Shoot)) (object *gardencorev1beta1.Shoot, err error) {
	err = retry.OnError(retry.DefaultBackoff, isTransient, func() error {
		if object, err = r.read(ctx, r.Garden.Client); err != nil {
			return err
		}
		before := object.DeepCopy()
		change(object)
		if equality.Semantic.DeepEqual(before, object) {
			return nil
		}
		return r.Garden.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
	return object, err
}

// read gets the Shoot. A new Shoot of the same name has another UID, and counts as not found.
func (r *shootReconciler) read(ctx context.Context, reader client.Reader) (*gardencorev1beta1.Shoot, error) {
	object := &gardencorev1beta1.Shoot{}
	if err := reader.Get(ctx, r.key, object); err != nil {
		return nil, err
	}
	if object.UID != r.uid {
		return nil, apierrors.NewNotFound(gardencorev1beta1.Resource("shoots"), r.key.Name)
	}
	return object, nil
}
