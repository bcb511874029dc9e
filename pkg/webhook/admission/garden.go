package admission

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// garden reads the objects that defaulting and validation depend on. Only the profiles are cached.
type garden struct {
	cached, live client.Reader
}

func newGarden(mgr manager.Manager) garden {
	return garden{cached: mgr.GetClient(), live: mgr.GetAPIReader()}
}

// profileOf returns nil for a Shoot that names no profile or one of an unknown kind, which Gardener refuses.
func (g garden) profileOf(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*validation.Profile, error) {
	reference := gardenerutils.BuildV1beta1CloudProfileReference(shoot)
	if reference == nil {
		return nil, nil
	}
	profile, err := gardenerutils.GetCloudProfile(ctx, g.cached, shoot)
	if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", reference.Kind, reference.Name, err)
	}
	if profile == nil {
		return nil, nil
	}
	return validation.NewProfile(profile.Spec), nil
}

func (g garden) parentOf(ctx context.Context, profile *gardencorev1beta1.NamespacedCloudProfile) (*validation.Profile, error) {
	parent := &gardencorev1beta1.CloudProfile{}
	if err := g.cached.Get(ctx, client.ObjectKey{Name: profile.Spec.Parent.Name}, parent); err != nil {
		return nil, fmt.Errorf("reading the parent CloudProfile: %w", err)
	}
	return validation.NewProfile(parent.Spec), nil
}

// profileEdit is what a profile offers before and after an edit.
type profileEdit struct {
	old, edited *validation.Profile
}

// editsOfProfile returns the Shoots that use a CloudProfile, also through a NamespacedCloudProfile.
func (g garden) editsOfProfile(ctx context.Context, profile, stored *gardencorev1beta1.CloudProfile) ([]validation.ShootEdit, error) {
	namespaced := &gardencorev1beta1.NamespacedCloudProfileList{}
	if err := g.cached.List(ctx, namespaced); err != nil {
		return nil, fmt.Errorf("listing the NamespacedCloudProfiles: %w", err)
	}
	parent := profileEdit{old: validation.NewProfile(stored.Spec), edited: validation.NewProfile(profile.Spec)}
	profiles := map[client.ObjectKey]profileEdit{{Name: profile.Name}: parent}
	for _, child := range namespaced.Items {
		if child.Spec.Parent.Name == profile.Name {
			profiles[client.ObjectKeyFromObject(&child)] = profileEdit{old: validation.MergedProfile(&child, parent.old), edited: validation.MergedProfile(&child, parent.edited)}
		}
	}
	return g.editsOf(ctx, metav1.NamespaceAll, profiles)
}

// editsOf returns the Shoots in a namespace that use one of the profiles. Only a NamespacedCloudProfile's key has a namespace.
func (g garden) editsOf(ctx context.Context, namespace string, profiles map[client.ObjectKey]profileEdit) (edits []validation.ShootEdit, err error) {
	shoots := &gardencorev1beta1.ShootList{}
	if err := g.live.List(ctx, shoots, client.InNamespace(namespace), client.MatchingLabels{providerLabel: "true"}); err != nil {
		return nil, fmt.Errorf("listing the profile's Shoots: %w", err)
	}
	for i := range shoots.Items {
		shoot := &shoots.Items[i]
		reference := ptr.Deref(gardenerutils.BuildV1beta1CloudProfileReference(shoot), gardencorev1beta1.CloudProfileReference{})
		key := client.ObjectKey{Name: reference.Name}
		if reference.Kind == v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile {
			key.Namespace = shoot.Namespace
		}
		if profile, uses := profiles[key]; uses {
			edits = append(edits, validation.ShootEdit{
				Old: validation.ShootWithProfile{Shoot: shoot, Profile: profile.old}, New: validation.ShootWithProfile{Shoot: shoot, Profile: profile.edited},
			})
		}
	}
	return edits, nil
}
