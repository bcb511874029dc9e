package duros

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
)

// Get returns the shoot's Duros resource, or nil if it has none.
func Get(ctx context.Context, seed client.Reader, namespace string) (*durosv1.Duros, error) {
	resource := &durosv1.Duros{}
	switch err := seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ResourceName}, resource); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the Duros resource: %w", err)
	}
	return resource, nil
}
