// Package maintenance predicts what Gardener's maintenance will do to a shoot's servers, and when. It runs the reconciler
// of gardener-controller-manager on a Shoot in memory. Admission and the plan command share it.
package maintenance

import (
	"fmt"
	"slices"
	"sync"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// maxRuns ends a forecast, should Gardener's versions ever run in a circle.
const maxRuns = 1000

// Run is one maintenance that changes something or fails. Its JSON is part of what `plan -o json` prints.
type Run struct {
	// Window is nil for a maintenance that starts at once, because the Shoot has the operation maintain.
	Window  *Window  `json:"window,omitempty"`
	Changes []Change `json:"changes"`
	// Failure is Gardener's reason for what it cannot update.
	Failure string `json:"failure,omitempty"`

	at time.Time
}

// Change is what a maintenance does to a pool or to the firewall.
type Change struct {
	impact.Change
	// BroughtOn is true if servers are wiped that would stay, or stay longer, without the edit.
	BroughtOn bool `json:"broughtOn"`
}

// When says at which time the maintenance takes place.
func (r Run) When() string {
	if r.Window == nil {
		return "at once (gardener.cloud/operation=maintain)"
	}
	return r.Window.String()
}

// Begin is the earliest time at which the maintenance starts.
func (r Run) Begin() time.Time {
	if r.Window == nil {
		return r.at
	}
	return r.Window.Begin
}

// IsBroughtOn reports whether the edit brings on any of the changes.
func (r Run) IsBroughtOn() bool {
	return slices.ContainsFunc(r.Changes, func(change Change) bool { return change.BroughtOn })
}

// Forecaster predicts for any number of Shoots, also concurrently. It remembers each profile that it has seen.
type Forecaster struct {
	Now time.Time
	// Until makes a forecast go on to the first window that begins at or after it.
	Until    time.Time
	Defaults *defaulting.Settings
	Policy   validation.Policy
	// Config is nil if the operator's configuration is not known.
	Config *configv1alpha1.ControllerConfiguration

	mutex     sync.Mutex
	calendars map[*validation.Profile]*calendar
}

// Forecast returns the Shoot's maintenances up to the next window, or up to Until. old is nil unless the Shoot or its
// profile is edited. The result then also has the later maintenances that the edit brings on.
func (f *Forecaster) Forecast(old *validation.ShootWithProfile, current validation.ShootWithProfile) ([]Run, error) {
	if v1beta1helper.IsWorkerless(current.Shoot) || current.DeletionTimestamp != nil {
		return []Run{}, nil
	}
	shown := slices.MaxFunc([]time.Time{f.Now, f.Until}, time.Time.Compare).Truncate(time.Second).Add(day)
	if old == nil {
		return f.simulate(current, shown)
	}
	dates, oldDates := f.calendarOf(current.Profile), f.calendarOf(old.Profile)
	end := slices.MaxFunc([]time.Time{
		shown, dates.lastEditedDate(oldDates).Add(day), dates.lastAffectedDate(oldDates, current.Shoot, old.Shoot).Add(day),
	}, time.Time.Compare)
	runs, err := f.simulate(withoutNewOperation(current, old.Shoot), end)
	if err != nil {
		return nil, err
	}
	f.compare(runs, *old, current, end)
	return slices.DeleteFunc(runs, func(run Run) bool { return run.Window != nil && !run.Window.Begin.Before(shown) && !run.IsBroughtOn() }), nil
}

// withoutNewOperation leaves out an operation that the edit orders for the window, because the edit's own changes hold it.
func withoutNewOperation(current validation.ShootWithProfile, old *gardencorev1beta1.Shoot) validation.ShootWithProfile {
	const key = v1beta1constants.GardenerMaintenanceOperation
	if current.Annotations[key] != "" && (old.CreationTimestamp.IsZero() || current.Annotations[key] != old.Annotations[key]) {
		current.Shoot = current.DeepCopy()
		delete(current.Annotations, key)
	}
	return current
}

// compare sets BroughtOn. A roll was due anyway if the pool has one without the edit that comes less than a day later,
// so that moving the window brings on nothing.
func (f *Forecaster) compare(runs []Run, old, current validation.ShootWithProfile, end time.Time) {
	due := sync.OnceValue(func() map[string][]time.Time { return f.rollsByPool(old, end.Add(day)) })
	requested := impact.AsksForMaintenance(old.Shoot, current.Shoot)
	for _, run := range runs {
		for i, change := range run.Changes {
			if !change.Wipes() {
				continue
			}
			rolls := due()[change.Pool]
			wasDue := len(rolls) > 0 && rolls[0].Before(run.at.Add(day))
			if wasDue {
				due()[change.Pool] = rolls[1:]
			}
			run.Changes[i].BroughtOn = !wasDue || (run.Window == nil && requested)
		}
	}
}

// rollsByPool returns when the maintenance wipes servers of a Shoot that is left as it is. If that cannot be told, no
// roll counts as due.
func (f *Forecaster) rollsByPool(old validation.ShootWithProfile, end time.Time) map[string][]time.Time {
	// Gardener has carried out the operations in a user's file when that was applied.
	if old.CreationTimestamp.IsZero() {
		old.Shoot = old.DeepCopy()
		delete(old.Annotations, v1beta1constants.GardenerOperation)
		delete(old.Annotations, v1beta1constants.GardenerMaintenanceOperation)
	}
	runs, _ := f.simulate(old, end)
	rolls := map[string][]time.Time{}
	for _, run := range runs {
		for _, change := range run.Changes {
			if change.Wipes() {
				rolls[change.Pool] = append(rolls[change.Pool], run.at)
			}
		}
	}
	return rolls
}

// simulate takes a Shoot through the windows that begin before a time. It skips those in which nothing can have changed.
func (f *Forecaster) simulate(s validation.ShootWithProfile, end time.Time) ([]Run, error) {
	firewall, err := impact.PredictFirewallUpdate(s.Cluster())
	if err != nil {
		return nil, err
	}
	runs, dates, from := []Run{}, f.calendarOf(s.Profile), f.Now
	shoot := s.DeepCopy()
	apiserver.TakeAsRunning(shoot)
	requested := slices.Contains(v1beta1helper.GetShootGardenerOperations(shoot.Annotations), v1beta1constants.ShootOperationMaintain)
	lastFailure := ""
	for range maxRuns {
		run := Run{at: f.Now, Changes: []Change{}}
		if !requested {
			window := NextWindow(s.Shoot, from)
			if !window.Begin.Before(end) {
				break
			}
			run.Window, run.at = &window, window.decides
		}
		changed, err := f.run(&run, shoot, dates.profileAt(run.at))
		if err != nil {
			return nil, err
		}
		// Only metal-api knows in which window it has a newer image for the firewall, so the first stands for all.
		if run.Window != nil && firewall.Wipes() {
			run.Changes, firewall = append(run.Changes, Change{Change: firewall}), impact.Change{}
		}
		if len(run.Changes) > 0 || (run.Failure != "" && run.Failure != lastFailure) {
			runs = append(runs, run)
		}

		switch chance, exists := dates.nextChance(shoot, run.at, run.Failure != ""); {
		case requested:
		case changed:
			from = run.Window.End
		case exists:
			from = chance.Add(time.Second - 1)
		default:
			return runs, nil
		}
		requested, lastFailure = false, run.Failure
	}
	return runs, nil
}

// run maintains the Shoot in place, fills in the Run, and reports whether the spec has changed.
func (f *Forecaster) run(run *Run, shoot *gardencorev1beta1.Shoot, profile *validation.Profile) (changed bool, err error) {
	delete(shoot.Annotations, v1beta1constants.GardenerOperation)
	g, err := f.maintain(shoot, profile, run.at)
	if err != nil {
		return false, fmt.Errorf("its maintenance: %w", err)
	}
	maintained, changed := g.shoot, g.changed
	run.Failure = ptr.Deref(ptr.Deref(maintained.Status.LastMaintenance, gardencorev1beta1.LastMaintenance{}).FailureReason, "")
	if changed || shoot.Annotations[v1beta1constants.GardenerMaintenanceOperation] != "" {
		changes, err := impact.PredictMaintenance(shoot, maintained, f.Config)
		if err != nil {
			return false, err
		}
		for _, change := range changes {
			run.Changes = append(run.Changes, Change{Change: change})
		}
	}
	*shoot = *maintained
	return changed, nil
}

func (f *Forecaster) calendarOf(profile *validation.Profile) *calendar {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.calendars == nil {
		f.calendars = map[*validation.Profile]*calendar{}
	}
	if f.calendars[profile] == nil {
		f.calendars[profile] = newCalendar(profile)
	}
	return f.calendars[profile]
}
