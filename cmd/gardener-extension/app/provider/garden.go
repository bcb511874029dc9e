package provider

import (
	"os"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/ratelimit"
)

const gardenTimeout = 30 * time.Second

// connectToGarden returns nil unless gardenlet has injected a kubeconfig. It sends no request, so the provider also
// starts while the garden is down.
func (p *Provider) connectToGarden() (client.Client, error) {
	path := os.Getenv(v1beta1constants.EnvGenericGardenKubeconfig)
	if path == "" {
		p.Logger().Info("Without injectGardenKubeconfig, a new firewall's address reaches status.networking.egressCIDRs only with the Shoot's next reconcile")
		return nil, nil
	}
	config, err := kubernetes.RESTConfigFromKubeconfigFile(path, kubernetes.AuthTokenFile)
	if err != nil {
		return nil, err
	}
	config.Timeout = gardenTimeout
	return client.New(ratelimit.WithDefaults(config), client.Options{Scheme: kubernetes.GardenScheme})
}
