package admission

import (
	"context"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

type mutator struct {
	garden   garden
	defaults *defaulting.Settings
}

// Mutate implements extensionswebhook.Mutator.
func (m *mutator) Mutate(ctx context.Context, object, oldObject client.Object) error {
	switch object := object.(type) {
	case *gardencorev1beta1.Shoot:
		stored, _ := oldObject.(*gardencorev1beta1.Shoot)
		return m.mutateShoot(ctx, object, stored)
	case *gardencorev1beta1.NamespacedCloudProfile:
		return validation.ApplyAdditions(object)
	default:
		return nil
	}
}

func (m *mutator) mutateShoot(ctx context.Context, shoot, stored *gardencorev1beta1.Shoot) error {
	if shoot.Spec.Provider.Type != metalv1alpha1.ProviderType {
		return nil
	}
	if err := m.applyDefaults(ctx, shoot, stored); err != nil {
		return err
	}
	defaulting.StampFirewallUpdate(shoot, stored, time.Now())
	// The defaults go first, because they can make the spec equal to the stored one.
	reconcileForAnnotations(shoot, stored)
	return nil
}

func (m *mutator) applyDefaults(ctx context.Context, shoot, stored *gardencorev1beta1.Shoot) error {
	if !defaulting.NeedsDefaults(shoot, stored) {
		return nil
	}
	profile, err := m.garden.profileOf(ctx, shoot)
	if err != nil {
		return err
	}
	// Refusing an image that freezes a pool would fail the whole maintenance, with its updates of Kubernetes and of the other pools.
	if isMaintenance(ctx) {
		defaulting.KeepInPlaceImages(shoot, stored, profile)
	}
	return reply(ctx, validation.Report{Warnings: m.defaults.Apply(shoot, stored, profile)})
}

// isMaintenance recognizes gardener-controller-manager by the name of its ServiceAccount, in any namespace.
func isMaintenance(ctx context.Context) bool {
	request, err := admission.RequestFromContext(ctx)
	return err == nil && strings.HasSuffix(request.UserInfo.Username, "gardener-controller-manager")
}
