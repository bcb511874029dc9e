package provider

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/crddeployer"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/managers"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/ratelimit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
	configvalidation "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/validation"
)

// gcPercent trades some CPU for a smaller peak. Most of the heap is caches, and Go's default would double it.
const gcPercent = 25

// Run serves until the context ends or the leadership is lost.
func (p *Provider) Run(ctx context.Context) error {
	p.Logger().Info("Starting provider", "version", version.Get())
	p.reportIgnoredSettings()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

	if err := p.connector.RegisterMetrics(metrics.Registry); err != nil {
		return fmt.Errorf("registering the metrics: %w", err)
	}
	config := p.rest.Completed().Config
	kubernetes.ApplyClientConnectionConfigurationToRESTConfig(p.config.ClientConnection, config)
	options := managers.Options(&p.manager, scheme.New())
	options.PprofBindAddress = p.pprofAddress
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	options.Client.Cache = &client.CacheOptions{DisableFor: uncachedKinds()}
	mgr, err := manager.New(ratelimit.WithDefaults(config), options)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	if err := installCRDs(ctx, mgr); err != nil {
		return fmt.Errorf("installing the CRDs: %w", err)
	}
	if p.shootWebhookConfig, err = p.addWebhooks(ctx, mgr); err != nil {
		return fmt.Errorf("adding the webhooks: %w", err)
	}
	if err := p.controllers.Completed().AddToManager(ctx, mgr); err != nil {
		return fmt.Errorf("adding the controllers: %w", err)
	}
	if err := managers.AddProbes(mgr); err != nil {
		return fmt.Errorf("adding the probes: %w", err)
	}
	return mgr.Start(ctx)
}

// reportIgnoredSettings logs the settings that have no effect. They are no error, because configurations in use have them.
func (p *Provider) reportIgnoredSettings() {
	for _, problem := range configvalidation.IgnoredValues(p.config) {
		p.Logger().Info("Using the default in place of an unsupported value", "problem", problem.Error())
	}
	for _, name := range p.images.Ignored {
		if name == string(images.StockMachineDriver) {
			p.Logger().Info("Ignoring the image override of the stock machine driver, because only the built-in driver protects local volumes", "name", name)
		} else {
			p.Logger().Info("Ignoring an image override that is empty, or names no image that the provider deploys", "name", name)
		}
	}
	for partition, system := range p.config.Storage.Duros.PartitionConfig {
		if system.APICA+system.APICert+system.APIKey != "" && !duros.UsesMutualTLS(system) {
			p.Logger().Info("Ignoring Duros' apiCA, apiCert and apiKey, which work only all together", "partition", partition)
		}
	}
}

func uncachedKinds() []client.Object {
	return []client.Object{
		// A seed holds far more of these than we ever read.
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Pod{}, &coordinationv1.Lease{}, &appsv1.Deployment{}, &resourcesv1alpha1.ManagedResource{},
		// The generic Worker actuator must see the classes that we wrote a moment ago.
		&machinev1alpha1.MachineClass{},
	}
}

// installCRDs installs the seed's CRDs with deletion protection, because deleting one would free every firewall of the seed.
func installCRDs(ctx context.Context, mgr manager.Manager) error {
	// The manager's client reads from a cache that has not started yet.
	seed, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	deployer, err := crddeployer.New(seed, crds.Seed(), true)
	if err != nil {
		return err
	}
	return component.OpWait(deployer).Deploy(ctx)
}

// connectToGarden returns nil unless gardenlet has injected a kubeconfig. It sends no request, so the provider also
// starts while the garden is down.
func (p *Provider) connectToGarden() (client.Client, error) {
	path := os.Getenv(v1beta1constants.EnvGenericGardenKubeconfig)
	if path == "" {
		p.Logger().Info("Without injectGardenKubeconfig, a new firewall's address in status.networking.egressCIDRs and a revocation in an environment wait for the Shoot's next reconcile")
		return nil, nil
	}
	config, err := kubernetes.RESTConfigFromKubeconfigFile(path, kubernetes.AuthTokenFile)
	if err != nil {
		return nil, err
	}
	config.Timeout = 30 * time.Second
	return client.New(ratelimit.WithDefaults(config), client.Options{Scheme: kubernetes.GardenScheme})
}
