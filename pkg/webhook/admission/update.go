package admission

import (
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// checkUpdate validates an update. If it is valid, each pool or firewall that would lose disks gets a warning.
func (v *validator) checkUpdate(current, old validation.ShootWithProfile) validation.Report {
	report := v.policy.CheckShoot(current, &old)
	if len(report.Errors) > 0 {
		return report
	}
	warnOfDelays(&report, current.Shoot, old.Shoot)
	// A failed prediction does not refuse the update. Without a profile, only the firewall's prediction fails.
	// The operator's configuration is in the seeds, so admission does not know it.
	changes, _ := impact.Predict(old.Cluster(), current.Cluster(), nil)
	for _, change := range changes {
		if change.Wipes() || change.Releases {
			var fields []string
			for _, cause := range change.Causes {
				fields = append(fields, cause.Field)
			}
			report.Warnings = append(report.Warnings, validation.Warning{
				Field:   change.Subject(),
				Message: strings.Join(slices.Concat([]string{change.Verdict(), "caused by " + strings.Join(fields, ", ")}, change.Notes), "; "),
			})
		}
	}
	return report
}
