package garden

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CredentialsOf returns the Secret that a Shoot's binding leads to.
//
//nolint:staticcheck // Users still have SecretBindings.
func (g *Garden) CredentialsOf(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*corev1.Secret, error) {
	var key client.ObjectKey
	if name := shoot.Spec.CredentialsBindingName; name != nil {
		binding := &securityv1alpha1.CredentialsBinding{}
		if err := g.Client.Get(ctx, client.ObjectKey{Namespace: shoot.Namespace, Name: *name}, binding); err != nil {
			return nil, err
		}
		if reference := binding.CredentialsRef; reference.Kind == "Secret" {
			key = client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}
		}
	} else if name := shoot.Spec.SecretBindingName; name != nil {
		binding := &gardencorev1beta1.SecretBinding{}
		if err := g.Client.Get(ctx, client.ObjectKey{Namespace: shoot.Namespace, Name: *name}, binding); err != nil {
			return nil, err
		}
		key = client.ObjectKey{Namespace: binding.SecretRef.Namespace, Name: binding.SecretRef.Name}
	}
	if key.Name == "" {
		return nil, errors.New("the Shoot has no binding that leads to a Secret")
	}
	secret := &corev1.Secret{}
	return secret, g.Client.Get(ctx, key, secret)
}
