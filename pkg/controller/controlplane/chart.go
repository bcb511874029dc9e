package controlplane

import (
	"context"
	"errors"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/utils/imagevector"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	components "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

const objectsKey = "objects"

var errRenderOnly = errors.New("the objects are deployed through ManagedResources only")

// chartValues is what the generic actuator carries from the values provider to a chart.
type chartValues = map[string]any

// objectChart lets the generic actuator, which expects Helm charts, deploy objects built in Go.
type objectChart struct {
	scheme *runtime.Scheme
}

// Render serializes the objects in the values. The name that it returns becomes the key in the ManagedResource's secret.
func (c objectChart) Render(_ chartrenderer.Interface, _ string, _ imagevector.ImageVector, _, _ string, values chartValues) (string, []byte, error) {
	objects, ok := values[objectsKey].([]client.Object)
	if !ok {
		// An empty ManagedResource would delete everything that it held.
		return "", nil, errors.New("the chart values hold no objects")
	}
	data, err := managed.Data(c.scheme, objects)
	return resourcesv1alpha1.CompressedDataKey, data[resourcesv1alpha1.CompressedDataKey], err
}

// Apply is never called by the generic actuator.
func (objectChart) Apply(context.Context, kubernetes.ChartApplier, string, imagevector.ImageVector, string, string, chartValues) error {
	return errRenderOnly
}

// Delete is never called by the generic actuator.
func (objectChart) Delete(context.Context, client.Client, string) error {
	return errRenderOnly
}

// valuesProvider hands the components' objects to the generic actuator.
type valuesProvider struct {
	genericactuator.NoopValuesProvider
}

// valuesKey carries the values through the generic actuator, which passes nothing else of ours to its values provider.
// An actuator with a values provider for each reconcile would cost a clientset each time.
type valuesKey struct{}

// chartInputs fails if Gardener asks for a chart outside our Reconcile.
func chartInputs(ctx context.Context, reader secretsmanager.Reader) (components.Values, workload.Secrets, error) {
	values, ok := ctx.Value(valuesKey{}).(components.Values)
	if !ok {
		return values, nil, errors.New("the control plane's values were not resolved for this operation")
	}
	secrets, err := workload.ReadSecrets(reader, components.SecretConfigs(values.Shoot.Namespace))
	return values, secrets, err
}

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
