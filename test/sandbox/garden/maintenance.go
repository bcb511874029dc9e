package garden

import (
	"cmp"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// distantWindow returns a maintenance window that has just passed, and so does not open for at least 21 hours. The one
// that Gardener picks at random may be open right now.
func distantWindow(now time.Time) gardencorev1beta1.MaintenanceTimeWindow {
	const layout = "150405-0700"
	end := now.UTC().Add(-time.Hour).Truncate(time.Hour)
	return gardencorev1beta1.MaintenanceTimeWindow{Begin: end.Add(-time.Hour).Format(layout), End: end.Format(layout)}
}

// postponeMaintenance gives DistantWindow to a Shoot that names no window.
func (g *Garden) postponeMaintenance(shoot *gardencorev1beta1.Shoot) {
	shoot.Spec.Maintenance = cmp.Or(shoot.Spec.Maintenance, &gardencorev1beta1.Maintenance{})
	shoot.Spec.Maintenance.TimeWindow = cmp.Or(shoot.Spec.Maintenance.TimeWindow, new(g.DistantWindow))
}
