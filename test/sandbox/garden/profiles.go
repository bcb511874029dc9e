package garden

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/controllermanager/controller/namespacedcloudprofile"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mergeNamespacedCloudProfiles stands in for the controller that writes a NamespacedCloudProfile's status.
func (g *Garden) mergeNamespacedCloudProfiles(ctx context.Context) error {
	profiles := &gardencorev1beta1.NamespacedCloudProfileList{}
	errs := []error{g.Cache.List(ctx, profiles)}
	for _, profile := range profiles.Items {
		errs = append(errs, g.mergeWithParent(ctx, &profile))
	}
	return errors.Join(errs...)
}

func (g *Garden) mergeWithParent(ctx context.Context, profile *gardencorev1beta1.NamespacedCloudProfile) error {
	parent := &gardencorev1beta1.CloudProfile{}
	if err := g.Cache.Get(ctx, client.ObjectKey{Name: profile.Spec.Parent.Name}, parent); err != nil {
		return err
	}
	// Webhooks may change the status on its way, so a comparison with the merge would always find a difference.
	if profile.Status.ObservedGeneration == profile.Generation && g.mergedParents[profile.UID] == parent.ResourceVersion {
		return nil
	}
	namespacedcloudprofile.MergeCloudProfiles(profile, parent)
	profile.Status.ObservedGeneration = profile.Generation
	if err := g.Client.Status().Update(ctx, profile); err != nil {
		return err
	}
	g.mergedParents[profile.UID] = parent.ResourceVersion
	return nil
}

// parentVersions holds, for each NamespacedCloudProfile, the version of the parent that its status was made from.
type parentVersions map[types.UID]string
