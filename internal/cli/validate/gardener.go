package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	gardencorevalidation "github.com/gardener/gardener/pkg/api/core/validation"
	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	cidrvalidation "github.com/gardener/gardener/pkg/utils/validation/cidr"
	"github.com/gardener/gardener/pkg/utils/validation/kubernetesversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
)

// addGardenerErrors runs a part of Gardener's validation. It adds the errors on those fields that have no finding yet.
func (o *object) addGardenerErrors(validate func() field.ErrorList) {
	errs := apiserver.Check(validate)
	known := map[string]bool{}
	for _, err := range o.report.Errors {
		known[err.Field] = true
		// Gardener blames the version of an image that the profile lacks altogether.
		if image, ok := strings.CutSuffix(err.Field, ".machine.image.name"); ok {
			known[image+".machine.image.version"] = true
		}
	}
	// An error on a parent of a value with the wrong type is likely to follow from that value.
	for _, path := range o.lost() {
		for i := range path {
			known[path[:i]] = known[path[:i]] || path[i] == '.' || path[i] == '['
		}
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	o.report.Add(slices.DeleteFunc(errs, func(err *field.Error) bool { return known[err.Field] })...)
}

func (o *object) addProfileErrors(profile *gardencorev1beta1.CloudProfileSpec, validate func() field.ErrorList) {
	if apiserver.IsTooLarge(profile) {
		o.report.Warn(field.NewPath("spec"), fmt.Sprintf("has more than %d versions, machine types and zones, so Gardener's own checks were left out", apiserver.MaxOffers))
		return
	}
	o.addGardenerErrors(validate)
}

func gardenerShootErrors(versioned *gardencorev1beta1.Shoot) field.ErrorList {
	shoot := apiserver.Internal(versioned)
	apiserver.CompleteMetadata(&shoot.ObjectMeta, true)
	completeShoot(shoot)
	if errs := apiserver.UnboundedNumbers(shoot); len(errs) > 0 {
		return errs
	}
	if shoot.Spec.Kubernetes.Version == "" {
		return errorsOfAnyVersion(shoot)
	}
	if _, err := semver.NewVersion(shoot.Spec.Kubernetes.Version); err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec", "kubernetes", "version"), shoot.Spec.Kubernetes.Version, "must be a version such as 1.34.3")}
	}
	return validateShoot(shoot)
}

// gardenerUpdateErrors keeps only the errors on fields that can replace machines. The other errors may be false,
// because a file can leave out values that a garden keeps.
func gardenerUpdateErrors(versioned, versionedOld *gardencorev1beta1.Shoot) field.ErrorList {
	shoot, old := apiserver.Internal(versioned), apiserver.Internal(versionedOld)
	if len(apiserver.UnboundedNumbers(old)) > 0 {
		return nil // No garden has stored this.
	}
	completeShoot(shoot)
	completeShoot(old)
	return slices.DeleteFunc(gardencorevalidation.ValidateShootUpdate(shoot, old), func(err *field.Error) bool {
		return !slices.ContainsFunc([]string{"spec.provider.workers", "spec.kubernetes.version", "spec.systemComponents.nodeLocalDNS"}, func(prefix string) bool {
			return strings.HasPrefix(err.Field, prefix)
		})
	})
}

// errorsOfAnyVersion is for a Shoot that leaves its Kubernetes version to a profile which is not at hand.
func errorsOfAnyVersion(shoot *gardencore.Shoot) field.ErrorList {
	shoot.Spec.Kubernetes.Version = kubernetesversion.SupportedVersions[0] + ".0"
	inOldest := validateShoot(shoot)
	shoot.Spec.Kubernetes.Version = kubernetesversion.SupportedVersions[len(kubernetesversion.SupportedVersions)-1] + ".0"
	inNewest := sets.New[string]()
	for _, err := range validateShoot(shoot) {
		inNewest.Insert(err.Error())
	}
	return slices.DeleteFunc(inOldest, func(err *field.Error) bool { return !inNewest.Has(err.Error()) })
}

func validateShoot(shoot *gardencore.Shoot) field.ErrorList {
	errs := gardencorevalidation.ValidateShoot(shoot)
	if networking := shoot.Spec.Networking; slices.Contains(networking.IPFamilies, gardencore.IPFamilyIPv4) {
		errs = append(errs, cidrvalidation.ValidateShootNetworkDisjointedness(field.NewPath("spec", "networking"), networking.Nodes, networking.Pods, networking.Services)...)
	}
	return errs
}

func gardenerProfileErrors(versioned *gardencorev1beta1.CloudProfile) field.ErrorList {
	profile := apiserver.InternalProfile(versioned)
	apiserver.CompleteMetadata(&profile.ObjectMeta, false)
	return gardencorevalidation.ValidateCloudProfile(profile)
}

func gardenerNamespacedProfileErrors(versioned *gardencorev1beta1.NamespacedCloudProfile) field.ErrorList {
	profile := apiserver.InternalNamespacedProfile(versioned)
	apiserver.CompleteMetadata(&profile.ObjectMeta, true)
	return gardencorevalidation.ValidateNamespacedCloudProfile(profile)
}

// completeShoot stands in for what a garden takes from elsewhere, so that its absence is no error.
func completeShoot(shoot *gardencore.Shoot) {
	gardenerutils.SyncCloudProfileFields(nil, shoot)
	// With a seed's name, Gardener demands the networks that it would have taken from that seed.
	shoot.Spec.SeedName = nil
	for i := range shoot.Spec.Provider.Workers {
		machine := &shoot.Spec.Provider.Workers[i].Machine
		machine.Image = cmp.Or(machine.Image, &gardencore.ShootMachineImage{})
		machine.Image.Name, machine.Image.Version = cmp.Or(machine.Image.Name, "default"), cmp.Or(machine.Image.Version, "1.0.0")
	}
}
