package gardenlet

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
)

// doubtTime is how long the provider may take from accepting a request to reporting that it works on it.
const doubtTime = 2 * time.Second

// doubt keeps the outcome of an earlier attempt from passing for the answer to a request. Such an attempt can end after
// the request, and its outcome still stands for a moment when the provider has taken the request off the resource.
type doubt struct {
	active   bool
	accepted time.Time
}

// doubtAfter takes a resource as it was before the request. One that is new or at rest gives no reason for doubt.
func doubtAfter(before extensionsv1alpha1.Object) *doubt {
	last := before.GetExtensionStatus().GetLastOperation()
	return &doubt{active: last != nil && (last.State != gardencorev1beta1.LastOperationStateSucceeded || awaitsReconcile(before))}
}

// lasts reports whether the resource's status may still be that of an earlier attempt.
func (d *doubt) lasts(object extensionsv1alpha1.Object, now time.Time) bool {
	// The request to reconcile can stay on a resource that is being deleted.
	if d.accepted.IsZero() && (!awaitsReconcile(object) || object.GetDeletionTimestamp() != nil) {
		d.accepted = now
	}
	return d.active && (d.accepted.IsZero() || now.Sub(d.accepted) < doubtTime)
}

func awaitsReconcile(object extensionsv1alpha1.Object) bool {
	return object.GetAnnotations()[v1beta1constants.GardenerOperation] == v1beta1constants.GardenerOperationReconcile
}
