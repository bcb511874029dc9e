package admission

import (
	"context"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

type validator struct {
	garden   garden
	policy   validation.Policy
	defaults *defaulting.Settings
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
		// The other checks do not apply, so that none of them keeps a stored Shoot from being scheduled or moved.
		if request, err := admission.RequestFromContext(ctx); err == nil && request.SubResource == bindingSubresource && stored != nil {
			return validation.CheckSeedChange(object, stored), nil
		}
		return v.checkShoot(ctx, object, stored)
	case *gardencorev1beta1.CloudProfile:
		stored, _ := oldObject.(*gardencorev1beta1.CloudProfile)
		return v.checkCloudProfile(ctx, object, stored)
	case *gardencorev1beta1.NamespacedCloudProfile:
		stored, _ := oldObject.(*gardencorev1beta1.NamespacedCloudProfile)
		return v.checkNamespacedCloudProfile(ctx, object, stored)
	case *corev1.Secret, *gardencorev1beta1.InternalSecret:
		return v.checkSecret(ctx, object, oldObject), nil
	case *gardencorev1beta1.SecretBinding: //nolint:staticcheck // Gardens still have them.
		stored, isUpdate := oldObject.(*gardencorev1beta1.SecretBinding) //nolint:staticcheck // Gardens still have them.
		if v1beta1helper.SecretBindingHasType(object, metalv1alpha1.ProviderType) && (!isUpdate || !equality.Semantic.DeepEqual(object.Provider, stored.Provider)) {
			return v.checkReference(ctx, validation.SecretBindingReference(object))
		}
	case *securityv1alpha1.CredentialsBinding:
		// Only a creation is checked, because Gardener lets neither the provider nor the reference change.
		// The maintenance creates only the successor of a SecretBinding, whose Secret is in use already.
		if object.Provider.Type == metalv1alpha1.ProviderType && oldObject == nil && !isMaintenance(ctx) {
			reference, report := validation.CredentialsBindingReference(object)
			if len(report.Errors) > 0 {
				return report, nil
			}
			return v.checkReference(ctx, reference)
		}
	}
	return validation.Report{}, nil
}

// isBindingDryRun recognizes the copy of a bound secret that gardener-apiserver creates in a dry run at every write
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
		report = v.policy.CheckShoot(current, nil)
		report.Add(v.checkLimits(ctx, shoot, nil)...)
		return report, nil
	}

	// The stored Shoot is checked against its old profile, so that a move is refused if the new profile lacks something.
	old := validation.ShootWithProfile{Shoot: stored, Profile: current.Profile}
	if !equality.Semantic.DeepEqual(shoot.Spec.CloudProfile, stored.Spec.CloudProfile) {
		if old.Profile, err = v.garden.profileOf(ctx, stored); client.IgnoreNotFound(err) != nil {
			return report, err
		}
	}
	report = v.policy.CheckShoot(current, &old)
	if report.Add(v.checkLimits(ctx, shoot, stored)...); len(report.Errors) == 0 {
		warnOfDelays(&report, shoot, stored)
		v.warnOfWipes(&report, current, old)
	}
	return report, nil
}

func (v *validator) checkReference(ctx context.Context, reference validation.Reference) (validation.Report, error) {
	secret, err := v.garden.secretOf(ctx, reference)
	if client.IgnoreNotFound(err) != nil {
		return validation.Report{}, err
	}
	return reference.Check(secret), nil
}
