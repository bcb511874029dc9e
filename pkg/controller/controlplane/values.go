package controlplane

import (
	"context"
	"errors"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"

	components "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
)

// valuesProvider hands the components' objects to the generic actuator.
type valuesProvider struct {
	genericactuator.NoopValuesProvider
}

// valuesKey carries the values through the generic actuator, which passes nothing else of ours to its values provider.
// An actuator with a values provider for each reconcile would cost a clientset each time.
type valuesKey struct{}

func withValues(ctx context.Context, values components.Values) context.Context {
	return context.WithValue(ctx, valuesKey{}, values)
}

// chartInputs fails if Gardener asks for a chart outside our Reconcile.
func chartInputs(ctx context.Context, reader secretsmanager.Reader) (components.Values, components.Secrets, error) {
	values, ok := ctx.Value(valuesKey{}).(components.Values)
	if !ok {
		return values, nil, errors.New("the control plane's values were not resolved for this operation")
	}
	secrets, err := components.ReadSecrets(reader, values.Shoot.Namespace)
	return values, secrets, err
}

// GetControlPlaneChartValues returns the objects for the seed.
func (valuesProvider) GetControlPlaneChartValues(
	ctx context.Context,
	_ *extensionsv1alpha1.ControlPlane,
	cluster *extensionscontroller.Cluster,
	secretsReader secretsmanager.Reader,
	checksums map[string]string,
	scaledDown bool,
) (chartValues, error) {
	values, secrets, err := chartInputs(ctx, secretsReader)
	if err != nil {
		return nil, err
	}
	objects, err := values.SeedObjects(cluster, secrets, checksums, scaledDown)
	return chartValues{objectsKey: objects}, err
}

// GetControlPlaneShootChartValues returns the objects for the shoot.
func (valuesProvider) GetControlPlaneShootChartValues(
	ctx context.Context,
	_ *extensionsv1alpha1.ControlPlane,
	_ *extensionscontroller.Cluster,
	secretsReader secretsmanager.Reader,
	_ map[string]string,
) (chartValues, error) {
	values, secrets, err := chartInputs(ctx, secretsReader)
	if err != nil {
		return nil, err
	}
	return chartValues{objectsKey: values.ShootObjects(secrets)}, nil
}
