package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/crddeployer"
	gardenerhealthz "github.com/gardener/gardener/pkg/healthz"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/version"
)

// client-go's own limit of five requests a second would make a full seed crawl.
const (
	defaultQPS   = 100
	defaultBurst = 130
)

// Run serves until the context ends or the leadership is lost.
func (p *Provider) Run(ctx context.Context) error {
	p.Logger().Info("Starting provider", "version", version.Get())
	p.reportIgnoredSettings()

	mgr, err := manager.New(p.restConfig(), p.managerOptions())
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	if err := installCRDs(ctx, mgr); err != nil {
		return fmt.Errorf("installing the CRDs: %w", err)
	}
	if p.shootWebhookConfig, err = p.webhooks.Completed().AddToManager(ctx, mgr, nil); err != nil {
		return fmt.Errorf("adding the webhooks: %w", err)
	}
	if err := p.controllers.Completed().AddToManager(ctx, mgr); err != nil {
		return fmt.Errorf("adding the controllers: %w", err)
	}
	if err := addProbes(mgr); err != nil {
		return fmt.Errorf("adding the probes: %w", err)
	}
	return mgr.Start(ctx)
}

// reportIgnoredSettings does not fail, because configurations in use have such settings.
func (p *Provider) reportIgnoredSettings() {
	for partition, system := range p.config.Storage.Duros.PartitionConfig {
		if system.APICA+system.APICert+system.APIKey != "" && !duros.UsesMutualTLS(system) {
			p.Logger().Info("Ignoring Duros' apiCA, apiCert and apiKey, which work only all together", "partition", partition)
		}
	}
}

func (p *Provider) restConfig() *rest.Config {
	config := p.rest.Completed().Config
	kubernetes.ApplyClientConnectionConfigurationToRESTConfig(p.config.ClientConnection, config)
	if config.QPS == 0 {
		config.QPS = defaultQPS
	}
	if config.Burst == 0 {
		config.Burst = defaultBurst
	}
	return config
}

func (p *Provider) managerOptions() manager.Options {
	options := p.manager.Completed().Options()
	options.Scheme = scheme.New()
	options.LeaderElectionReleaseOnCancel = true
	// Controller names are unique per process, which would rule out two providers in one.
	options.Controller.SkipNameValidation = new(true)
	options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{
		// A seed holds far more of these than we ever read.
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Pod{},
		// The generic Worker actuator must see the classes that we wrote a moment ago.
		&machinev1alpha1.MachineClass{},
	}}
	return options
}

// installCRDs protects them from deletion, which would free every firewall of the seed.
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

func addProbes(mgr manager.Manager) error {
	return errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddHealthzCheck("informer-sync",
			gardenerhealthz.NewCacheSyncHealthzWithDeadline(mgr.GetLogger(), clock.RealClock{}, mgr.GetCache(), gardenerhealthz.DefaultCacheSyncDeadline)),
		mgr.AddReadyzCheck("informer-sync", gardenerhealthz.NewCacheSyncHealthz(mgr.GetCache())),
		mgr.AddReadyzCheck("webhook-server", mgr.GetWebhookServer().StartedChecker()),
	)
}
