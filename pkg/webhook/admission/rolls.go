package admission

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/maintenance"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

const (
	// forecastTimeout leaves half of the webhook's ten seconds for the rest of the request.
	forecastTimeout = 5 * time.Second
	// shootsNamed keeps the warning within the 256 characters to which an API server may shorten it.
	shootsNamed = 3
)

// newForecaster cannot know the operator's configuration, which is in the seeds.
func (v *validator) newForecaster() *maintenance.Forecaster {
	return &maintenance.Forecaster{Now: time.Now(), Defaults: v.defaults, Policy: v.policy}
}

// warnOfWipes adds a warning for each pool or firewall that would lose disks, by the edit of a Shoot or by a maintenance
// that it brings on. A failed prediction does not refuse the edit.
func (v *validator) warnOfWipes(report *validation.Report, current, old validation.ShootWithProfile) {
	var (
		machines impact.Count
		subjects int
	)
	warn := func(change impact.Change, when string) {
		var fields []string
		for _, cause := range change.Causes {
			fields = append(fields, cause.Field)
		}
		report.Warnings = append(report.Warnings, validation.Warning{
			Field:   change.Subject(),
			Message: strings.Join(slices.Concat([]string{change.Verdict() + when, "caused by " + strings.Join(fields, ", ")}, change.Notes), "; "),
		})
		machines, subjects = machines.Plus(change.Replaced).Plus(change.Freed), subjects+1
	}
	// Without a profile, only the firewall's prediction fails.
	changes, err := impact.Predict(old.Cluster(), current.Cluster(), nil)
	for _, change := range changes {
		if change.Wipes() || change.Releases {
			warn(change, "")
		}
	}
	if err == nil && (impact.AsksForMaintenance(old.Shoot, current.Shoot) || !equality.Semantic.DeepEqual(old.Spec, current.Spec)) {
		runs, _ := v.newForecaster().Forecast(&old, current)
		for _, run := range runs {
			for _, change := range run.Changes {
				if change.BroughtOn {
					warn(change.Change, "; in the maintenance "+run.When())
				}
			}
		}
	}
	if subjects > 0 && mayBeCutOff(report.Warnings) {
		sumUp(report, fmt.Sprintf("this edit WIPES %s in %d pools and firewalls", machines.Of("machine"), subjects))
	}
}

// warnOfRolls sums up the rolls that an edit of a profile brings on. listErr says why its Shoots are not known.
func (v *validator) warnOfRolls(ctx context.Context, report *validation.Report, edits []validation.ShootEdit, listErr error) {
	const advice = "gardener-extension plan --from lists them"
	if len(report.Errors) > 0 {
		return
	}
	if listErr != nil {
		sumUp(report, fmt.Sprintf("this edit may roll shoots; %s; admission cannot tell: %v", advice, listErr))
		return
	}
	rolls, unknown := v.forecastRolls(ctx, edits)
	if len(rolls) == 0 {
		if unknown > 0 {
			sumUp(report, fmt.Sprintf("this edit may roll shoots, as %d of %d could not be checked; %s", unknown, len(edits), advice))
		}
		return
	}

	var (
		machines impact.Count
		names    []string
		atLeast  string
	)
	for _, roll := range rolls {
		machines, names = machines.Plus(roll.machines), append(names, roll.shoot)
	}
	if len(names) > shootsNamed {
		names = append(names[:shootsNamed], "…")
	}
	if unknown > 0 {
		atLeast = "at least "
	}
	sumUp(report, fmt.Sprintf("this edit will ROLL %s%s and wipe %s, in maintenance windows from %s: %s; %s",
		atLeast, impact.Count{Min: len(rolls), Max: len(rolls)}.Of("shoot"), machines.Of("machine"), maintenance.FormatTime(rolls[0].begin), strings.Join(names, ", "), advice))
}

// roll is all that an edit brings on for one shoot.
type roll struct {
	shoot    string
	machines impact.Count
	begin    time.Time
}

// forecastRolls returns the rolls, the earliest first. It also counts the shoots that it has no forecast for.
func (v *validator) forecastRolls(ctx context.Context, edits []validation.ShootEdit) (rolls []roll, unknown int) {
	ctx, cancel := context.WithTimeout(ctx, forecastTimeout)
	defer cancel()
	forecaster, forecasts := v.newForecaster(), make([][]maintenance.Run, len(edits))
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), len(edits), func(i int) {
		if edit := edits[i]; edit.Old.Profile != nil && edit.New.Profile != nil {
			forecasts[i], _ = forecaster.Forecast(&edit.Old, edit.New)
		}
	})
	for i, runs := range forecasts {
		if runs == nil {
			unknown++
		}
		// A pool that rolls twice still has the same number of machines.
		byPool, begin := map[string]impact.Count{}, time.Time{}
		for _, run := range slices.Backward(runs) {
			for _, change := range run.Changes {
				if change.BroughtOn {
					byPool[change.Pool], begin = change.Replaced, run.Begin()
				}
			}
		}
		found := roll{shoot: edits[i].New.Namespace + "/" + edits[i].New.Name, begin: begin}
		for _, machines := range byPool {
			found.machines = found.machines.Plus(machines)
		}
		if len(byPool) > 0 {
			rolls = append(rolls, found)
		}
	}
	slices.SortStableFunc(rolls, func(a, b roll) int { return a.begin.Compare(b.begin) })
	return rolls, unknown
}
