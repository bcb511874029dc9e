package controlplane

import (
	"fmt"
	"slices"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/component/nodemanagement/machinecontrollermanager"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// DriverContainer returns the machine driver as a sidecar of machine-controller-manager.
func DriverContainer(object *gardencorev1beta1.Shoot, namespace, image string) corev1.Container {
	sidecar := machinecontrollermanager.ProviderSidecarContainer(object, namespace, metalv1alpha1.ExtensionName, image)
	sidecar.Args = extensionswebhook.EnsureStringWithPrefix(sidecar.Args, "--machine-health-timeout=", fmt.Sprintf("%.0fm", shoot.DefaultHealthTimeout.Minutes()))
	sidecar.Args = slices.Insert(sidecar.Args, 0, machinedriver.CommandName)
	// The heap is mostly caches that seldom change, so frequent collections cost little. Without a CPU limit, Go would also
	// set aside memory for each core of the seed's node.
	sidecar.Env = append(sidecar.Env, corev1.EnvVar{Name: "GOGC", Value: "25"}, corev1.EnvVar{Name: "GOMAXPROCS", Value: "2"})
	// This fits the smallest shoot of `make bench-driver`. The VPA raises it for a larger one.
	sidecar.Resources.Requests[corev1.ResourceMemory] = resource.MustParse("40Mi")
	return sidecar
}
