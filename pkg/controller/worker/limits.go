package worker

import (
	"context"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/limits"
)

// conditionWithinLimits is on the Worker of a shoot whose credentials have limits. gardenlet does not copy a condition of
// this type to the Shoot, so the shoot stays healthy, and its owner does not see a fault of the secret.
const conditionWithinLimits gardencorev1beta1.ConditionType = "WithinCredentialLimits"

// checkLimits reports all that lies beyond the credentials' limits, and fails only for an addition that cannot be left out.
func (d *delegate) checkLimits(ctx context.Context) error {
	verdict, err := limits.Check(ctx, d.seed, d.api, d.cluster, d.shoot)
	if err != nil {
		return err
	}
	status, reason, message := gardencorev1beta1.ConditionTrue, "LimitsKept", "The shoot is within the limits of its credentials."
	if len(verdict.Exceeded) > 0 {
		status, reason, message = gardencorev1beta1.ConditionFalse, string(events.LimitsExceeded), describeLimits(verdict)
		d.events.Warn(events.LimitsExceeded, d.worker.Name, "%s", message)
		// The shoot's owner can read the event, so only the condition names a faulty key.
		var faults []string
		for _, fault := range d.shoot.Limits.Faults {
			faults = append(faults, "the credentials' key "+fault.Key+" "+fault.Message)
		}
		if len(faults) > 0 {
			message = excerpt.List(faults, "; ") + "; " + message
		}
	}
	// A lost report is no reason to stop a running shoot's reconcile, and the next one repeats it.
	if err := d.setLimitsCondition(ctx, d.shoot.Limits.IsSet(), status, reason, message); err != nil {
		logf.FromContext(ctx).Error(err, "Could not report on the credentials' limits")
	}
	return errorcode.Configuration(verdict.Refused)
}

// describeLimits names what is left out first, so that a shortened list still has it.
func describeLimits(verdict limits.Verdict) string {
	var problems []string
	for _, err := range verdict.LeftOut {
		problems = append(problems, err.Field+" is left out: "+err.Detail)
	}
	for _, err := range verdict.Exceeded {
		if !slices.ContainsFunc(verdict.LeftOut, func(leftOut *field.Error) bool { return leftOut.Field == err.Field }) {
			problems = append(problems, err.Field+": "+err.Detail)
		}
	}
	return excerpt.List(problems, "; ")
}

// setLimitsCondition writes only a change. Without limits, it removes the condition.
func (d *delegate) setLimitsCondition(ctx context.Context, hasLimits bool, status gardencorev1beta1.ConditionStatus, reason, message string) error {
	old := v1beta1helper.GetCondition(d.worker.Status.Conditions, conditionWithinLimits)
	if (old == nil && !hasLimits) || (old != nil && hasLimits && old.Status == status && old.Message == message) {
		return nil
	}
	// The health checks write to the same list, which a patch replaces whole.
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		w := &extensionsv1alpha1.Worker{}
		if err := d.live.Get(ctx, client.ObjectKeyFromObject(d.worker), w); err != nil {
			return err
		}
		base := w.ResourceVersion
		patch := client.MergeFromWithOptions(w.DeepCopy(), client.MergeFromWithOptimisticLock{})
		condition := v1beta1helper.GetOrInitConditionWithClock(clock.RealClock{}, w.Status.Conditions, conditionWithinLimits)
		if w.Status.Conditions = v1beta1helper.RemoveConditions(w.Status.Conditions, conditionWithinLimits); hasLimits {
			w.Status.Conditions = append(w.Status.Conditions, v1beta1helper.UpdatedConditionWithClock(clock.RealClock{}, condition, status, reason, message))
		}
		if err := d.seed.Status().Patch(ctx, w, patch); err != nil {
			return err
		}
		// Later patches of this reconcile lock on the version, which must not count our own write as another's.
		if d.worker.Status.Conditions = slices.Clone(w.Status.Conditions); base == d.worker.ResourceVersion {
			d.worker.ResourceVersion = w.ResourceVersion
		}
		return nil
	})
}
