package impact

import (
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func hibernationCauses(before, after *gardencorev1beta1.Shoot) []Cause {
	return changedFields(field.NewPath("spec", "hibernation", "enabled"), v1beta1helper.HibernationIsEnabled(before), v1beta1helper.HibernationIsEnabled(after))
}

// schedulesHibernation reports whether an edit adds a time at which the shoot hibernates. A shoot that sleeps already
// has machines to lose only if a schedule wakes it.
func schedulesHibernation(before, after *gardencorev1beta1.Shoot) bool {
	isNew := func(schedule gardencorev1beta1.HibernationSchedule) bool {
		return schedule.Start != nil && !slices.ContainsFunc(schedulesOf(before), func(old gardencorev1beta1.HibernationSchedule) bool {
			return ptr.Equal(old.Start, schedule.Start) && ptr.Deref(old.Location, "UTC") == ptr.Deref(schedule.Location, "UTC")
		})
	}
	wakes := func(schedule gardencorev1beta1.HibernationSchedule) bool { return schedule.End != nil }
	return slices.ContainsFunc(schedulesOf(after), isNew) && (!v1beta1helper.HibernationIsEnabled(after) || slices.ContainsFunc(schedulesOf(after), wakes))
}

func schedulesOf(shoot *gardencorev1beta1.Shoot) []gardencorev1beta1.HibernationSchedule {
	return ptr.Deref(shoot.Spec.Hibernation, gardencorev1beta1.Hibernation{}).Schedules
}
