package admission

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

var errUnreadableLimits = errors.New("the credentials cannot be read, so their limits cannot be checked; try again, or ask the operator")

// checkLimits reads the credentials only for a Shoot that adds something, so no other edit depends on them.
func (v *validator) checkLimits(ctx context.Context, object, stored *gardencorev1beta1.Shoot) field.ErrorList {
	binding, wanted := validation.BindingOf(object), shoot.UsageOf(object)
	held := validation.HeldUsage(object, stored, func(binding validation.Binding) (validation.Reference, bool) {
		reference, err := v.garden.referenceOf(ctx, object.Namespace, binding)
		return reference, err == nil
	})
	// Gardener refuses workers without a binding, unless the shoot brings its own machines.
	if binding.Name == "" || !wanted.AddsTo(held) {
		return nil
	}
	var secret *corev1.Secret
	reference, err := v.garden.referenceOf(ctx, object.Namespace, binding)
	if err == nil {
		secret, err = v.garden.secretOf(ctx, reference)
	}
	if err != nil {
		// The cause is only logged, because it concerns a secret that the user may not read.
		logf.FromContext(ctx).Error(err, "Could not read a Shoot's credentials", "shoot", client.ObjectKeyFromObject(object))
		return field.ErrorList{field.InternalError(binding.Path, errUnreadableLimits)}
	}
	return shoot.ReadLimits(secret.Data).Check(wanted, held)
}

// checkSecret takes a secret of either kind. It also warns of the Shoots that lie beyond a changed limit.
func (v *validator) checkSecret(ctx context.Context, object, oldObject client.Object) validation.Report {
	secret, stored := asSecret(object), asSecret(oldObject)
	if isBindingDryRun(ctx, secret) {
		return validation.Report{}
	}
	report := validation.CheckSecret(secret, stored)
	if len(report.Errors) > 0 || !validation.ChangesLimits(secret, stored) {
		return report
	}
	reference := validation.Reference{Kind: validation.KindSecret, Secret: client.ObjectKeyFromObject(secret)}
	if _, isInternal := object.(*gardencorev1beta1.InternalSecret); isInternal {
		reference.Kind = validation.KindInternalSecret
	}
	shoots, err := v.garden.shootsOf(ctx, reference)
	if err != nil {
		report.Warn(field.NewPath("data"), "cannot tell which shoots are beyond these limits: "+err.Error())
	}
	report.WarnOfShootsBeyond(secret, shoots)
	return report
}
