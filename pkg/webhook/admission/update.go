package admission

import (
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// checkUpdate adds plan's verdict to an accepted update, for all that would lose its disks.
func (v *validator) checkUpdate(current, old validation.ShootWithProfile) validation.Report {
	report := v.policy.CheckShoot(current, &old)
	if len(report.Errors) > 0 {
		return report
	}
	warnOfDelays(&report, current.Shoot, old.Shoot)
	// What cannot be judged refuses nothing. Without a profile, that is the firewall.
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
