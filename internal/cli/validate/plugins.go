package validate

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	listers "github.com/gardener/gardener/pkg/client/core/listers/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/cache"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// pluginErrors runs Gardener's checks of a Shoot against its profile, which may be nil. stored is nil for a new Shoot.
func pluginErrors(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) field.ErrorList {
	if profile == nil || apiserver.IsTooLarge(&profile.Spec) {
		return nil
	}
	// A version that is none gets two errors.
	return slices.CompactFunc(apiserver.Validate(shoot, stored, &profile.Spec), func(a, b *field.Error) bool { return a.Field == b.Field })
}

// addPluginErrors only warns of what a profile has retired, unless the Shoot is an edit. A file does not tell whether its
// shoot is running already.
func (o *object) addPluginErrors(shoot, stored *gardencorev1beta1.Shoot, profile *validation.Profile) {
	errs := pluginErrors(shoot, stored, profile)
	if stored == nil && len(errs) > 0 {
		ifNew := errs
		errs = pluginErrors(shoot, nil, withNothingRetired(profile))
		for _, err := range ifNew {
			if !slices.ContainsFunc(errs, func(remaining *field.Error) bool { return remaining.Field == err.Field }) {
				o.report.Warnings = append(o.report.Warnings, validation.Warning{
					Field: err.Field, Message: "is expired, unusable or unavailable in the profile; Gardener accepts it only where it is in use already",
				})
			}
		}
		// The errors for a new Shoot list only the choices that it has.
		for i, remaining := range errs {
			if j := slices.IndexFunc(ifNew, func(err *field.Error) bool { return err.Field == remaining.Field }); j >= 0 {
				errs[i] = ifNew[j]
			}
		}
	}
	o.addGardenerErrors(func() field.ErrorList { return errs })
}

func withNothingRetired(profile *validation.Profile) *validation.Profile {
	spec := profile.Spec.DeepCopy()
	for i, version := range spec.Kubernetes.Versions {
		spec.Kubernetes.Versions[i] = gardencorev1beta1.ExpirableVersion{Version: version.Version}
	}
	for _, image := range spec.MachineImages {
		for i, version := range image.Versions {
			image.Versions[i].ExpirableVersion = gardencorev1beta1.ExpirableVersion{Version: version.Version}
		}
	}
	for i := range spec.MachineTypes {
		spec.MachineTypes[i].Usable = new(true)
	}
	for _, region := range spec.Regions {
		for i := range region.Zones {
			region.Zones[i].UnavailableMachineTypes = nil
		}
	}
	return &validation.Profile{Spec: *spec}
}

// profileSwitchErrors runs ShootValidator's rules for a Shoot that changes its profile, if both profiles are at hand.
func (i *index) profileSwitchErrors(shoot, stored *gardencorev1beta1.Shoot) field.ErrorList {
	from, to := i.profileObjectOf(stored), i.profileObjectOf(shoot)
	if from == to || i.profiles[from] == nil || i.profiles[to] == nil {
		return nil
	}
	parents, children := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil), cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for _, o := range []*object{from, to} {
		if child, ok := o.typed.(*gardencorev1beta1.NamespacedCloudProfile); ok {
			utilruntime.Must(children.Add(&gardencorev1beta1.NamespacedCloudProfile{
				ObjectMeta: metav1.ObjectMeta{Namespace: apiserver.Namespace, Name: o.Name},
				Spec:       gardencorev1beta1.NamespacedCloudProfileSpec{Parent: gardencorev1beta1.CloudProfileReference{Kind: kindProfile, Name: child.Spec.Parent.Name}},
				Status:     gardencorev1beta1.NamespacedCloudProfileStatus{CloudProfileSpec: i.profiles[o].Spec},
			}))
		} else {
			utilruntime.Must(parents.Add(&gardencorev1beta1.CloudProfile{ObjectMeta: metav1.ObjectMeta{Name: o.Name}, Spec: i.profiles[o].Spec}))
		}
	}
	sent, old := apiserver.Internal(shoot), apiserver.Internal(stored)
	sent.Namespace, old.Namespace = apiserver.Namespace, apiserver.Namespace
	if err := gardenerutils.ValidateCloudProfileChanges(listers.NewCloudProfileLister(parents), listers.NewNamespacedCloudProfileLister(children), sent, old); err != nil {
		return field.ErrorList{field.Forbidden(field.NewPath("spec", "cloudProfile"), err.Error())}
	}
	return nil
}
