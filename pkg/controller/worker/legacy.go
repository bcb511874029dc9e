package worker

import (
	"context"
	"fmt"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// This file cleans up the class secrets that metal-stack's own extension wrote.

// labelLegacyPurpose is the only label on those secrets, and Gardener no longer looks for it. The functions that use it
// can go when no seed has a secret with this label.
const labelLegacyPurpose = "garden.sapcloud.io/purpose"

// deleteUnusedClassSecrets removes the secrets with the legacy label that no class references. Each holds user data
// and a copy of the credentials.
func (a *Actuator) deleteUnusedClassSecrets(ctx context.Context, namespace string) error {
	secrets, err := a.legacyClassSecrets(ctx, namespace)
	if len(secrets) == 0 {
		return err
	}
	classes, err := a.classes(ctx, namespace)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if slices.ContainsFunc(classes, func(class machinev1alpha1.MachineClass) bool {
			return class.SecretRef != nil && class.SecretRef.Name == secret.Name
		}) {
			continue
		}
		if err := a.seed.Delete(ctx, &secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the unused class secret %s: %w", secret.Name, err)
		}
	}
	return nil
}

// releaseLegacyClassSecrets removes machine-controller-manager's finalizers in a migration, as Gardener does for other
// class secrets. machine-controller-manager is gone by then, so the namespace could never be deleted.
func (a *Actuator) releaseLegacyClassSecrets(ctx context.Context, namespace string) error {
	secrets, err := a.legacyClassSecrets(ctx, namespace)
	for _, secret := range secrets {
		if held := slices.DeleteFunc(slices.Clone(secret.Finalizers), func(finalizer string) bool { return !isMachineFinalizer(finalizer) }); len(held) > 0 {
			if err := controllerutils.RemoveFinalizers(ctx, a.seed, &secret, held...); err != nil {
				return fmt.Errorf("releasing the class secret %s: %w", secret.Name, err)
			}
		}
	}
	return err
}

func (a *Actuator) legacyClassSecrets(ctx context.Context, namespace string) ([]corev1.Secret, error) {
	secrets := &corev1.SecretList{}
	if err := a.live.List(ctx, secrets, client.InNamespace(namespace), client.MatchingLabels{labelLegacyPurpose: v1beta1constants.GardenPurposeMachineClass}); err != nil {
		return nil, fmt.Errorf("listing the class secrets: %w", err)
	}
	return secrets.Items, nil
}

// dropCopiedCredentials removes the copy of metal-api's credentials from a class's secret, where it would go stale.
// It can go when no class secret in any seed has one of these keys.
func dropCopiedCredentials(class *machinev1alpha1.MachineClass, secret *corev1.Secret) {
	if class.CredentialsSecretRef != nil {
		delete(secret.Data, metalv1alpha1.SecretKeyHMAC)
		delete(secret.Data, metalv1alpha1.SecretKeyToken)
	}
}
