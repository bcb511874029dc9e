package provider

import (
	"context"
	"fmt"

	extensionsbastion "github.com/gardener/gardener/extensions/pkg/controller/bastion"
	controllercmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	extensionscontrolplane "github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	extensionshealthcheck "github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	"github.com/gardener/gardener/extensions/pkg/controller/heartbeat"
	extensionsinfrastructure "github.com/gardener/gardener/extensions/pkg/controller/infrastructure"
	extensionsworker "github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/infrastructure"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
	auditwebhook "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/audit"
	controlplanewebhook "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/seedprovider"
	shootwebhook "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/shoot"
)

// controllerSwitches lists the controllers under the names by which operators disable them.
func (p *Provider) controllerSwitches() *controllercmd.SwitchOptions {
	return controllercmd.NewSwitchOptions(
		controllercmd.Switch(extensionsinfrastructure.ControllerName, p.addInfrastructure),
		controllercmd.Switch(extensionscontrolplane.ControllerName, p.addControlPlane),
		controllercmd.Switch(extensionsworker.ControllerName, p.addWorker),
		controllercmd.Switch(extensionsbastion.ControllerName, p.addBastion),
		controllercmd.Switch(audit.ControllerName, p.addAudit),
		controllercmd.Switch(environments.ControllerName, p.addEnvironments),
		controllercmd.Switch(extensionshealthcheck.ControllerName, p.addHealthChecks),
		controllercmd.Switch(heartbeat.ControllerName, p.addHeartbeat),
	)
}

// webhookSwitches lists the webhooks under the names by which operators disable them.
func (p *Provider) webhookSwitches() *webhookcmd.SwitchOptions {
	return webhookcmd.NewSwitchOptions(
		webhookcmd.Switch(controlplanewebhook.WebhookName, func(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
			return controlplanewebhook.New(mgr, controlplanewebhook.Options{Images: p.images, Pull: p.pull})
		}),
		webhookcmd.Switch(controlplanewebhook.ResourceManagerWebhookName, controlplanewebhook.NewForResourceManager),
		webhookcmd.Switch(seedprovider.WebhookName, func(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
			return seedprovider.New(mgr, p.config.ETCD)
		}),
		webhookcmd.Switch(shootwebhook.WebhookName, shootwebhook.New),
		webhookcmd.Switch(auditwebhook.WebhookName, auditwebhook.New),
	)
}

func (p *Provider) settings(concurrency *controllercmd.ControllerOptions) reconciling.Settings {
	return reconciling.Settings{
		Controller:                concurrency.Completed().Options(),
		IgnoreOperationAnnotation: p.reconciler.Completed().IgnoreOperationAnnotation,
		ExtensionClasses:          p.general.Completed().ExtensionClasses,
	}
}

func (p *Provider) addInfrastructure(ctx context.Context, mgr manager.Manager) error {
	return infrastructure.AddToManager(ctx, mgr, infrastructure.Options{Settings: p.settings(&p.concurrency.infrastructure), Metal: p.connector})
}

func (p *Provider) addControlPlane(ctx context.Context, mgr manager.Manager) error {
	return controlplane.AddToManager(ctx, mgr, controlplane.Options{
		Settings:               p.settings(&p.concurrency.controlPlane),
		Config:                 p.config,
		Images:                 p.images,
		Metal:                  p.connector,
		SeedAPIHost:            p.seedAPIHost,
		ShootWebhookConfig:     p.shootWebhookConfig,
		WebhookServerNamespace: p.webhooks.Server.Namespace,
	})
}

// addWorker also adds the firewall controller, so that disabling the Worker controller leaves the firewalls alone too.
func (p *Provider) addWorker(ctx context.Context, mgr manager.Manager) error {
	garden, err := p.connectToGarden()
	if err != nil {
		return fmt.Errorf("reading the garden's kubeconfig: %w", err)
	}
	if err := firewall.AddToManager(mgr, firewall.Options{
		Settings:    p.settings(&p.concurrency.worker),
		Metal:       p.connector,
		SeedAPIHost: p.seedAPIHost,
		Garden:      garden,
	}); err != nil {
		return err
	}
	return worker.AddToManager(ctx, mgr, worker.Options{
		Settings:               p.settings(&p.concurrency.worker),
		SelfHostedShootCluster: p.general.Completed().SelfHostedShootCluster,
		Config:                 p.config,
		Metal:                  p.connector,
		SeedAPIHost:            p.seedAPIHost,
		Garden:                 garden,
	})
}

func (p *Provider) addBastion(_ context.Context, mgr manager.Manager) error {
	return bastion.AddToManager(mgr, bastion.Options{
		Settings: p.settings(&p.concurrency.bastion),
		Config:   p.config.Bastion,
		Images:   p.images,
		Pull:     p.pull,
		Metal:    p.connector,
	})
}

func (p *Provider) addAudit(ctx context.Context, mgr manager.Manager) error {
	return audit.AddToManager(ctx, mgr, audit.Options{
		Settings: p.settings(&p.concurrency.audit),
		Config:   p.config.Audit,
		Images:   p.images,
		Pull:     p.pull,
	})
}

func (p *Provider) addEnvironments(ctx context.Context, mgr manager.Manager) error {
	garden, err := p.connectToGarden()
	if err != nil {
		return fmt.Errorf("reading the garden's kubeconfig: %w", err)
	}
	return environments.AddToManager(ctx, mgr, p.settings(&p.concurrency.environments), garden)
}

func (p *Provider) addHealthChecks(_ context.Context, mgr manager.Manager) error {
	return healthcheck.AddToManager(mgr, healthcheck.Options{
		Settings:       p.settings(&p.concurrency.healthCheck),
		Config:         p.config.HealthCheckConfig,
		WipeProtection: p.config.WipeProtection,
		Metal:          p.connector,
	})
}

func (p *Provider) addHeartbeat(_ context.Context, mgr manager.Manager) error {
	config := p.heartbeat.Completed()
	return heartbeat.Add(mgr, heartbeat.AddArgs{
		ExtensionName:        config.ExtensionName,
		Namespace:            config.Namespace,
		RenewIntervalSeconds: config.RenewIntervalSeconds,
		Clock:                clock.RealClock{},
	})
}
