package maintenance

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/utils/timewindow"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
)

const day = 24 * time.Hour

// Window is the time in which a maintenance takes place.
type Window struct {
	Begin time.Time `json:"begin"`
	End   time.Time `json:"end"`
	// Assumed is true if the Shoot names no window. The garden then picks an hour, and the Window is a whole day.
	Assumed bool `json:"assumed,omitempty"`

	// decides is the moment at which versions are judged. Gardener starts at a random time, and this is the latest.
	decides time.Time
}

// NextWindow returns the first window in which a maintenance of the Shoot can still start at or after a time.
func NextWindow(shoot *gardencorev1beta1.Shoot, from time.Time) Window {
	from = from.UTC().Truncate(time.Second)
	effective := gardenerutils.EffectiveShootMaintenanceTimeWindow(shoot)
	if effective.Equal(timewindow.AlwaysTimeWindow) {
		return Window{Begin: from, End: from.Add(day), Assumed: true, decides: from}
	}
	// The effective window ends before the stated one. It exists only if the stated one parses.
	stated, _ := timewindow.ParseMaintenanceTimeWindow(shoot.Spec.Maintenance.TimeWindow.Begin, shoot.Spec.Maintenance.TimeWindow.End)
	last := shoot.Status.LastMaintenance
	for begin := effective.AdjustedBegin(from.Add(-day)); ; begin = begin.Add(day) {
		window := Window{Begin: begin, End: stated.AdjustedEnd(begin), decides: effective.AdjustedEnd(begin)}
		isOver := window.decides.Before(from) || (last != nil && !last.TriggeredTime.Time.Before(begin) && !last.TriggeredTime.After(from))
		if !isOver {
			return window
		}
	}
}

// String gives the window in UTC.
func (w Window) String() string {
	if w.Assumed {
		return "within a day of " + FormatTime(w.Begin) + " (the Shoot names no window)"
	}
	return "on " + w.Begin.Format("2006-01-02, 15:04") + " to " + w.End.Format("15:04") + " UTC"
}

// FormatTime gives a time in UTC, to the minute.
func FormatTime(t time.Time) string {
	return t.UTC().Format("2006-01-02 15:04") + " UTC"
}
