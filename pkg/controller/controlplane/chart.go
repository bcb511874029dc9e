package controlplane

import (
	"context"
	"errors"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/utils/imagevector"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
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
	data, err := managed.Encode(c.scheme, objects)
	return resourcesv1alpha1.CompressedDataKey, data, err
}

// Apply is never called by the generic actuator.
func (objectChart) Apply(context.Context, kubernetes.ChartApplier, string, imagevector.ImageVector, string, string, chartValues) error {
	return errRenderOnly
}

// Delete is never called by the generic actuator.
func (objectChart) Delete(context.Context, client.Client, string) error {
	return errRenderOnly
}
