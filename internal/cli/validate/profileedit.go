package validate

import (
	"slices"

	gardencorevalidation "github.com/gardener/gardener/pkg/api/core/validation"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// user is a stored Shoot whose profile, or whose profile's parent, is on both sides.
type user struct {
	validation.ShootEdit
	// edited is nil unless the Shoot is on the new side too.
	edited *gardencorev1beta1.Shoot
}

// editedProfiles returns the profiles on both sides that decide what a stored Shoot is offered: its own, and the parent.
func (i *index) editedProfiles(stored *gardencorev1beta1.Shoot) []*object {
	own := i.profileObjectOf(stored)
	if own == nil {
		return nil
	}
	profiles := []*object{own}
	if child, ok := own.typed.(*gardencorev1beta1.NamespacedCloudProfile); ok {
		profiles = append(profiles, i.findOnEitherSide(kindProfile, "", child.Spec.Parent.Name))
	}
	return slices.DeleteFunc(profiles, func(o *object) bool { return o == nil || o.predecessor == nil })
}

// lacksNamespacedProfile reports whether nothing tells which CloudProfile a Shoot depends on.
func (i *index) lacksNamespacedProfile(shoot *gardencorev1beta1.Shoot) bool {
	return shoot.Spec.CloudProfile != nil && shoot.Spec.CloudProfile.Kind == kindNamespacedProfile && i.profileObjectOf(shoot) == nil
}

// checkProfileEdits runs the rules that need a profile's stored version and its Shoots.
func (i *index) checkProfileEdits(users map[*object][]user, result *Result) {
	for _, o := range i.all {
		if !o.isOurs || o.predecessor == nil || o.shoot != nil || len(o.lost()) > 0 {
			continue
		}
		switch profile := o.typed.(type) {
		case *gardencorev1beta1.CloudProfile:
			i.checkCloudProfileEdit(o, profile, o.predecessor.typed.(*gardencorev1beta1.CloudProfile), users[o])
		case *gardencorev1beta1.NamespacedCloudProfile:
			i.checkNamespacedProfileEdit(o, profile, o.predecessor.typed.(*gardencorev1beta1.NamespacedCloudProfile), users[o])
		}
		o.conclude(true)
		if result.addReport(o); result.isFull(o) {
			return
		}
	}
}

func (i *index) checkCloudProfileEdit(o *object, profile, stored *gardencorev1beta1.CloudProfile, users []user) {
	var edits []validation.ShootEdit
	for _, u := range users {
		edits = append(edits, u.ShootEdit)
	}
	o.report.Merge(validation.CheckProfileEdit(edits))
	o.report.Merge(validation.CheckRemovedPartitions(profile, stored, edits))
	if apiserver.IsTooLarge(&profile.Spec) || apiserver.IsTooLarge(&stored.Spec) {
		return
	}
	o.addGardenerErrors(func() field.ErrorList {
		children := i.childrenOf(profile.Name)
		return slices.Concat(
			gardencorevalidation.ValidateCloudProfileSpecUpdate(&apiserver.InternalProfile(profile).Spec, &apiserver.InternalProfile(stored).Spec, field.NewPath("spec")),
			inBestOrder(users, func(shoots []*gardencorev1beta1.Shoot) field.ErrorList {
				return apiserver.ValidateProfileUpdate(profile, stored, children, shoots)
			}))
	})
}

// checkNamespacedProfileEdit has no rule of ours, because only the parent sets partitions and their isolation.
func (i *index) checkNamespacedProfileEdit(o *object, profile, stored *gardencorev1beta1.NamespacedCloudProfile, users []user) {
	if equality.Semantic.DeepEqual(profile.Spec, stored.Spec) {
		return
	}
	o.addGardenerErrors(func() field.ErrorList {
		return gardencorevalidation.ValidateNamespacedCloudProfileSpecUpdate(
			&apiserver.InternalNamespacedProfile(profile).Spec, &apiserver.InternalNamespacedProfile(stored).Spec, field.NewPath("spec"))
	})
	merged := stored.DeepCopy()
	merged.Status.CloudProfileSpec = i.stored.profiles[o.predecessor].Spec
	parent, err := i.parentOf(profile)
	if err != nil || i.profiles[o] == nil || apiserver.IsTooLarge(&i.profiles[o].Spec) || apiserver.IsTooLarge(&merged.Status.CloudProfileSpec) {
		return
	}
	o.addGardenerErrors(func() field.ErrorList {
		return inBestOrder(users, func(shoots []*gardencorev1beta1.Shoot) field.ErrorList {
			return apiserver.ValidateNamespacedProfileUpdate(profile, merged, &parent.Spec, shoots)
		})
	})
}

// inBestOrder judges a profile's edit with the stored Shoots. If that fails, it judges it again after those edits of
// Shoots that the old profile allows, because a Shoot may leave a version just before the profile drops it.
func inBestOrder(users []user, validate func([]*gardencorev1beta1.Shoot) field.ErrorList) field.ErrorList {
	var shoots []*gardencorev1beta1.Shoot
	for _, u := range users {
		shoots = append(shoots, u.Old.Shoot)
	}
	if len(validate(shoots)) == 0 {
		return nil
	}
	for i, u := range users {
		if u.edited != nil && u.Old.Profile != nil && len(pluginErrors(u.edited, u.Old.Shoot, u.Old.Profile)) == 0 {
			shoots[i] = u.edited
		}
	}
	return validate(shoots)
}

// childrenOf returns the NamespacedCloudProfiles of a parent, each as the edit leaves it.
func (i *index) childrenOf(parent string) (children []*gardencorev1beta1.NamespacedCloudProfile) {
	for _, o := range slices.Concat(i.stored.children[parent], i.children[parent]) {
		if i.findOnEitherSide(kindNamespacedProfile, o.Namespace, o.Name) == o {
			children = append(children, o.typed.(*gardencorev1beta1.NamespacedCloudProfile))
		}
	}
	return children
}
