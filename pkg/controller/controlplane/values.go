package controlplane

import (
	"context"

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

func factsIn(ctx context.Context) *facts {
	return ctx.Value(factsKey{}).(*facts)
}

// GetControlPlaneChartValues returns the objects for the seed.
func (valuesProvider) GetControlPlaneChartValues(
	ctx context.Context,
	controlPlane *extensionsv1alpha1.ControlPlane,
	cluster *extensionscontroller.Cluster,
	secretsReader secretsmanager.Reader,
	checksums map[string]string,
	scaledDown bool,
) (chartValues, error) {
	secrets, err := components.ReadSecrets(secretsReader, controlPlane.Namespace)
	if err != nil {
		return nil, err
	}
	objects, err := factsIn(ctx).SeedObjects(cluster, secrets, checksums, scaledDown)
	return chartValues{objectsKey: objects}, err
}

// GetControlPlaneShootChartValues returns the objects for the shoot.
func (valuesProvider) GetControlPlaneShootChartValues(
	ctx context.Context,
	controlPlane *extensionsv1alpha1.ControlPlane,
	_ *extensionscontroller.Cluster,
	secretsReader secretsmanager.Reader,
	_ map[string]string,
) (chartValues, error) {
	secrets, err := components.ReadSecrets(secretsReader, controlPlane.Namespace)
	if err != nil {
		return nil, err
	}
	return chartValues{objectsKey: factsIn(ctx).ShootObjects(secrets)}, nil
}
