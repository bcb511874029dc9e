package admission

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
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

// asSecret gives both kinds of secret one form. It returns nil for anything else.
func asSecret(object client.Object) *corev1.Secret {
	if internal, ok := object.(*gardencorev1beta1.InternalSecret); ok {
		return &corev1.Secret{ObjectMeta: internal.ObjectMeta, Data: internal.Data}
	}
	secret, _ := object.(*corev1.Secret)
	return secret
}
