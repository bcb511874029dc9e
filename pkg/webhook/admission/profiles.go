package admission

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func (v *validator) checkCloudProfile(ctx context.Context, profile, stored *gardencorev1beta1.CloudProfile) (validation.Report, error) {
	if profile.Spec.Type != metalv1alpha1.ProviderType {
		return validation.Report{}, nil
	}
	report := validation.CheckCloudProfile(profile, stored)
	if stored == nil || equality.Semantic.DeepEqual(profile.Spec, stored.Spec) {
		return report, nil
	}
	edits, err := v.garden.editsOfProfile(ctx, profile, stored)
	// Only an edit of the providerConfig can break a shoot. Any other gets by without the Shoots.
	if err != nil && !equality.Semantic.DeepEqual(profile.Spec.ProviderConfig, stored.Spec.ProviderConfig) {
		return report, err
	}
	report.Merge(validation.CheckRemovedPartitions(profile, stored, edits))
	report.Merge(validation.CheckProfileEdit(edits))
	v.warnOfRolls(ctx, &report, edits, err)
	return report, nil
}

func (v *validator) checkNamespacedCloudProfile(ctx context.Context, profile, stored *gardencorev1beta1.NamespacedCloudProfile) (report validation.Report, err error) {
	if stored != nil && equality.Semantic.DeepEqual(profile.Spec, stored.Spec) {
		return report, nil
	}
	hasNewConfig := stored == nil || !equality.Semantic.DeepEqual(profile.Spec.ProviderConfig, stored.Spec.ProviderConfig)
	parent, err := v.garden.parentOf(ctx, profile)
	switch {
	case err != nil && hasNewConfig:
		return report, err
	case err == nil && parent.Spec.Type != metalv1alpha1.ProviderType:
		return report, nil
	case hasNewConfig:
		report = validation.CheckNamespacedCloudProfile(profile, stored, parent)
	}
	if stored == nil {
		return report, nil
	}
	var edits []validation.ShootEdit
	if err == nil {
		edits, err = v.garden.editsOf(ctx, profile.Namespace, map[client.ObjectKey]profileEdit{
			client.ObjectKeyFromObject(profile): {old: validation.MergedProfile(stored, parent), edited: validation.MergedProfile(profile, parent)},
		})
	}
	v.warnOfRolls(ctx, &report, edits, err)
	return report, nil
}
