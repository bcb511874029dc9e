package maintenance

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// Admit returns why a garden would refuse an update that is derived from a defaulted Shoot: by Gardener's static rules,
// its ShootValidator, or our own rules. It applies no defaults and changes nothing.
func Admit(policy validation.Policy, updated, stored *gardencorev1beta1.Shoot, profile *validation.Profile) error {
	report := policy.CheckShoot(validation.ShootWithProfile{Shoot: updated, Profile: profile}, &validation.ShootWithProfile{Shoot: stored, Profile: profile})
	if !apiserver.IsTooLarge(&profile.Spec) {
		report.Add(apiserver.Validate(updated, stored, &profile.Spec)...)
	}
	// A garden has accepted the stored Shoot, so an error that it has too comes from what its file leaves out.
	if static := (validation.Report{Errors: apiserver.ValidateUpdate(updated, stored)}); len(static.Errors) > 0 {
		report.Merge(static.Ratchet(validation.Report{Errors: apiserver.ValidateUpdate(stored, stored)}))
	}
	return report.Errors.ToAggregate()
}
