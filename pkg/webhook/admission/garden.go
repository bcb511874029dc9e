package admission

import (
	"context"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/util/sets"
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

// shootsOf returns the Shoots that use a CloudProfile, also through a NamespacedCloudProfile.
func (g garden) shootsOf(ctx context.Context, profileName string) ([]gardencorev1beta1.Shoot, error) {
	shoots, namespaced := &gardencorev1beta1.ShootList{}, &gardencorev1beta1.NamespacedCloudProfileList{}
	if err := g.live.List(ctx, shoots, client.MatchingLabels{providerLabel: "true"}); err != nil {
		return nil, fmt.Errorf("looking for shoots in the removed partitions: %w", err)
	}
	if err := g.cached.List(ctx, namespaced); err != nil {
		return nil, fmt.Errorf("listing the NamespacedCloudProfiles: %w", err)
	}
	children := sets.New[client.ObjectKey]()
	for _, child := range namespaced.Items {
		if child.Spec.Parent.Name == profileName {
			children.Insert(client.ObjectKeyFromObject(&child))
		}
	}
	return slices.DeleteFunc(shoots.Items, func(shoot gardencorev1beta1.Shoot) bool {
		reference := gardenerutils.BuildV1beta1CloudProfileReference(&shoot)
		if reference != nil && reference.Kind == v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile {
			return !children.Has(client.ObjectKey{Namespace: shoot.Namespace, Name: reference.Name})
		}
		return reference == nil || reference.Name != profileName
	}), nil
}
