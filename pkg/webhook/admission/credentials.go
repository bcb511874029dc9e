package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// secretOf reads the Secret or the InternalSecret that a binding names.
func (g garden) secretOf(ctx context.Context, reference validation.Reference) (*corev1.Secret, error) {
	var object client.Object = &corev1.Secret{}
	if reference.Kind == validation.KindInternalSecret {
		object = &gardencorev1beta1.InternalSecret{}
	}
	if err := g.live.Get(ctx, reference.Secret, object); err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", reference.Kind, reference.Secret, err)
	}
	return asSecret(object), nil
}

// referenceOf reads a Shoot's binding.
func (g garden) referenceOf(ctx context.Context, namespace string, binding validation.Binding) (validation.Reference, error) {
	key := client.ObjectKey{Namespace: namespace, Name: binding.Name}
	if binding.Kind == validation.KindSecretBinding {
		object := &gardencorev1beta1.SecretBinding{} //nolint:staticcheck // Gardens still have them.
		err := g.live.Get(ctx, key, object)
		return validation.SecretBindingReference(object), err
	}
	object := &securityv1alpha1.CredentialsBinding{}
	if err := g.live.Get(ctx, key, object); err != nil {
		return validation.Reference{}, err
	}
	reference, report := validation.CredentialsBindingReference(object)
	return reference, report.Errors.ToAggregate()
}

// shootsOf returns the Shoots whose bindings name a secret.
func (g garden) shootsOf(ctx context.Context, secret validation.Reference) ([]gardencorev1beta1.Shoot, error) {
	var (
		ours                = client.MatchingLabels{providerLabel: "true"}
		shoots              gardencorev1beta1.ShootList
		credentialsBindings securityv1alpha1.CredentialsBindingList
		secretBindings      gardencorev1beta1.SecretBindingList //nolint:staticcheck // Gardens still have them.
	)
	if err := errors.Join(g.live.List(ctx, &credentialsBindings, ours), g.live.List(ctx, &secretBindings, ours), g.live.List(ctx, &shoots, ours)); err != nil {
		return nil, err
	}
	type key struct{ kind, namespace, name string }
	references := map[key]validation.Reference{}
	for _, binding := range credentialsBindings.Items {
		references[key{validation.KindCredentialsBinding, binding.Namespace, binding.Name}], _ = validation.CredentialsBindingReference(&binding)
	}
	for _, binding := range secretBindings.Items {
		references[key{validation.KindSecretBinding, binding.Namespace, binding.Name}] = validation.SecretBindingReference(&binding)
	}
	return slices.DeleteFunc(shoots.Items, func(shoot gardencorev1beta1.Shoot) bool {
		binding := validation.BindingOf(&shoot)
		return !secret.IsSame(references[key{binding.Kind, shoot.Namespace, binding.Name}])
	}), nil
}

// asSecret gives both kinds of secret one form. It returns nil for anything else.
func asSecret(object client.Object) *corev1.Secret {
	if internal, ok := object.(*gardencorev1beta1.InternalSecret); ok {
		return &corev1.Secret{ObjectMeta: internal.ObjectMeta, Data: internal.Data}
	}
	secret, _ := object.(*corev1.Secret)
	return secret
}
