package fakegarden

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// StoredProfile returns a CloudProfile with the garden's defaults.
func StoredProfile(m fixture.Manifest) *gardencorev1beta1.CloudProfile {
	profile := Decode[gardencorev1beta1.CloudProfile](m)
	apiserver.DefaultProfile(profile)
	return profile
}

// Defaulted returns a Shoot with the defaults that validate would give it, and their warnings. It refuses nothing.
// stored is nil for a new Shoot.
func Defaulted(m, profile fixture.Manifest, stored *gardencorev1beta1.Shoot) (validation.ShootWithProfile, []validation.Warning) {
	settings, err := defaulting.FromEnvironment(nil)
	utilruntime.Must(err)
	shoot := validation.ShootWithProfile{Shoot: Decode[gardencorev1beta1.Shoot](m), Profile: validation.NewProfile(StoredProfile(profile).Spec)}
	_ = apiserver.Default(shoot.Shoot, stored, &shoot.Profile.Spec)
	defaulting.StampFirewallUpdate(shoot.Shoot, stored, time.Now())
	return shoot, settings.Apply(shoot.Shoot, stored, shoot.Profile)
}
