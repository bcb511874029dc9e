package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

type validator struct {
	garden garden
	policy validation.Policy
}

// Validate implements extensionswebhook.Validator.
func (v *validator) Validate(ctx context.Context, object, oldObject client.Object) error {
	report, err := v.check(ctx, object, oldObject)
	if err != nil {
		return err
	}
	return reply(ctx, report)
}

// check validates an object by its kind. oldObject is nil for a creation.
func (v *validator) check(ctx context.Context, object, oldObject client.Object) (validation.Report, error) {
	switch object := object.(type) {
	case *gardencorev1beta1.Shoot:
		stored, _ := oldObject.(*gardencorev1beta1.Shoot)
		return v.checkShoot(ctx, object, stored)
	case *gardencorev1beta1.CloudProfile:
		stored, _ := oldObject.(*gardencorev1beta1.CloudProfile)
		return v.checkCloudProfile(ctx, object, stored)
	case *gardencorev1beta1.NamespacedCloudProfile:
		stored, _ := oldObject.(*gardencorev1beta1.NamespacedCloudProfile)
		return v.checkNamespacedCloudProfile(ctx, object, stored)
	case *corev1.Secret:
		if stored, _ := oldObject.(*corev1.Secret); !isBindingDryRun(ctx, object) {
			return validation.CheckSecret(object, stored), nil
		}
	case *gardencorev1beta1.SecretBinding: //nolint:staticcheck // Gardens still have them.
		stored, isUpdate := oldObject.(*gardencorev1beta1.SecretBinding) //nolint:staticcheck // Gardens still have them.
		if v1beta1helper.SecretBindingHasType(object, metalv1alpha1.ProviderType) && (!isUpdate || !equality.Semantic.DeepEqual(object.Provider, stored.Provider)) {
			return v.checkReference(ctx, validation.SecretBindingReference(object))
		}
	case *securityv1alpha1.CredentialsBinding:
		// Only a creation is checked, because Gardener lets neither the provider nor the reference change.
		if object.Provider.Type == metalv1alpha1.ProviderType && oldObject == nil {
			reference, report := validation.CredentialsBindingReference(object)
			if len(report.Errors) > 0 {
				return report, nil
			}
			return v.checkReference(ctx, reference)
		}
	}
	return validation.Report{}, nil
}

// isBindingDryRun recognizes the copy of a bound Secret that gardener-apiserver creates in a dry run at every write
// of a binding. Refusing it would block all edits of a stored binding; checkReference validates a new binding.
func isBindingDryRun(ctx context.Context, secret *corev1.Secret) bool {
	request, err := admission.RequestFromContext(ctx)
	return err == nil && request.Operation == admissionv1.Create && ptr.Deref(request.DryRun, false) && secret.GenerateName != ""
}

func (v *validator) checkShoot(ctx context.Context, shoot, stored *gardencorev1beta1.Shoot) (report validation.Report, err error) {
	if shoot.Spec.Provider.Type != metalv1alpha1.ProviderType || (stored != nil && shoot.DeletionTimestamp != nil) {
		return report, nil
	}
	current := validation.ShootWithProfile{Shoot: shoot}
	// An edit of the metadata needs the profile only for its warnings, so a missing profile does not block it.
	onlyMetadata := stored != nil && equality.Semantic.DeepEqual(shoot.Spec, stored.Spec)
	if current.Profile, err = v.garden.profileOf(ctx, shoot); err != nil && !onlyMetadata {
		return report, err
	}
	if stored == nil {
		return v.policy.CheckShoot(current, nil), nil
	}

	// The stored Shoot is checked against its old profile, so that a move is refused if the new profile lacks something.
	old := validation.ShootWithProfile{Shoot: stored, Profile: current.Profile}
	if !equality.Semantic.DeepEqual(shoot.Spec.CloudProfile, stored.Spec.CloudProfile) {
		if old.Profile, err = v.garden.profileOf(ctx, stored); client.IgnoreNotFound(err) != nil {
			return report, err
		}
	}
	return v.checkUpdate(current, old), nil
}

func (v *validator) checkCloudProfile(ctx context.Context, profile, stored *gardencorev1beta1.CloudProfile) (validation.Report, error) {
	if profile.Spec.Type != metalv1alpha1.ProviderType {
		return validation.Report{}, nil
	}
	report := validation.CheckCloudProfile(profile, stored)
	if stored == nil {
		return report, nil
	}
	removals, err := validation.CheckRemovedPartitions(profile, stored, func() ([]gardencorev1beta1.Shoot, error) { return v.garden.shootsOf(ctx, profile.Name) })
	report.Merge(removals)
	return report, err
}

func (v *validator) checkNamespacedCloudProfile(ctx context.Context, profile, stored *gardencorev1beta1.NamespacedCloudProfile) (validation.Report, error) {
	if stored != nil && equality.Semantic.DeepEqual(profile.Spec.ProviderConfig, stored.Spec.ProviderConfig) {
		return validation.Report{}, nil
	}
	parent, err := v.garden.parentOf(ctx, profile)
	if err != nil || parent.Spec.Type != metalv1alpha1.ProviderType {
		return validation.Report{}, err
	}
	return validation.CheckNamespacedCloudProfile(profile, stored, parent), nil
}

func (v *validator) checkReference(ctx context.Context, reference validation.Reference) (validation.Report, error) {
	secret := &corev1.Secret{}
	if err := v.garden.live.Get(ctx, reference.Secret, secret); apierrors.IsNotFound(err) {
		secret = nil
	} else if err != nil {
		return validation.Report{}, fmt.Errorf("reading Secret %s: %w", reference.Secret, err)
	}
	return reference.Check(secret), nil
}

// checkUpdate validates an update. If it is valid, each pool or firewall that would lose disks gets a warning.
func (v *validator) checkUpdate(current, old validation.ShootWithProfile) validation.Report {
	report := v.policy.CheckShoot(current, &old)
	if len(report.Errors) > 0 {
		return report
	}
	warnOfDelays(&report, current.Shoot, old.Shoot)
	// A failed prediction does not refuse the update. Without a profile, only the firewall's prediction fails.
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
