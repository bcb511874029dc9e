package garden

import (
	"context"
	"errors"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// binding is a CredentialsBinding or a SecretBinding that leads to a Secret.
type binding struct {
	client.Object
	secret    client.ObjectKey
	providers []string
}

func (g *Garden) bindings(ctx context.Context) ([]binding, error) {
	current, legacy := &securityv1alpha1.CredentialsBindingList{}, &gardencorev1beta1.SecretBindingList{} //nolint:staticcheck // Users still have SecretBindings.
	if err := errors.Join(g.Cache.List(ctx, current), g.Cache.List(ctx, legacy)); err != nil {
		return nil, err
	}
	var all []binding
	for _, b := range current.Items {
		if ref := b.CredentialsRef; ref.Kind == "Secret" {
			all = append(all, binding{&b, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, []string{b.Provider.Type}})
		}
	}
	for _, b := range legacy.Items {
		all = append(all, binding{&b, client.ObjectKey{Namespace: b.SecretRef.Namespace, Name: b.SecretRef.Name}, v1beta1helper.GetSecretBindingTypes(&b)})
	}
	return all, nil
}

// labelBoundSecrets stands in for the controllers of the bindings. Our admission sees only Secrets with their label.
func (g *Garden) labelBoundSecrets(ctx context.Context) error {
	bindings, err := g.bindings(ctx)
	errs := []error{err}
	for _, b := range bindings {
		secret := &corev1.Secret{}
		if err := g.Cache.Get(ctx, b.secret, secret); err != nil {
			errs = append(errs, client.IgnoreNotFound(err))
			continue
		}
		for _, provider := range b.providers {
			if label := v1beta1constants.LabelShootProviderPrefix + provider; !metav1.HasLabel(secret.ObjectMeta, label) {
				patch := client.MergeFrom(secret.DeepCopy())
				metav1.SetMetaDataLabel(&secret.ObjectMeta, label, "true")
				errs = append(errs, g.Client.Patch(ctx, secret, patch))
			}
		}
	}
	return errors.Join(errs...)
}

// CredentialsOf returns the Secret that a Shoot's binding leads to.
func (g *Garden) CredentialsOf(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*corev1.Secret, error) {
	bindings, err := g.bindings(ctx)
	if err != nil {
		return nil, err
	}
	for _, b := range bindings {
		if b.serves(shoot) {
			secret := &corev1.Secret{}
			return secret, g.Client.Get(ctx, b.secret, secret)
		}
	}
	return nil, errors.New("the Shoot has no binding that leads to a Secret")
}

func (b binding) serves(shoot *gardencorev1beta1.Shoot) bool {
	name := shoot.Spec.SecretBindingName //nolint:staticcheck // Users still have SecretBindings.
	if _, current := b.Object.(*securityv1alpha1.CredentialsBinding); current {
		name = shoot.Spec.CredentialsBindingName
	}
	return name != nil && *name == b.GetName() && shoot.Namespace == b.GetNamespace()
}
