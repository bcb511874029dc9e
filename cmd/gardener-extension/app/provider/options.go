// Package provider wires the controllers and webhooks of the subcommand provider into one process.
package provider

import (
	"errors"
	"os"
	"slices"
	"sync/atomic"

	controllercmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	heartbeatcmd "github.com/gardener/gardener/extensions/pkg/controller/heartbeat/cmd"
	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/config"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images/overridefile"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	controlplanewebhook "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/controlplane"
)

const defaultConcurrency = 5

// Provider is the subcommand provider. Call AddFlags, Complete and Run, in that order.
type Provider struct {
	configFile   string
	ownImage     string
	pprofAddress string
	rest         controllercmd.RESTOptions
	manager      controllercmd.ManagerOptions
	general      controllercmd.GeneralOptions
	reconciler   controllercmd.ReconcilerOptions
	heartbeat    heartbeatcmd.Options
	concurrency  struct {
		audit, bastion, controlPlane, environments, infrastructure, worker, healthCheck controllercmd.ControllerOptions
	}
	controllers *controllercmd.SwitchOptions
	webhooks    *webhookcmd.AddToManagerOptions
	options     controllercmd.OptionAggregator

	config      *configv1alpha1.ControllerConfiguration
	images      images.Vector
	pull        workload.Pull
	connector   *metal.Connector
	seedAPIHost string
	// shootWebhookConfig is set once the webhooks are added.
	shootWebhookConfig *atomic.Value
}

// New returns a Provider with the defaults, some of which come from the environment.
func New() *Provider {
	namespace := os.Getenv("LEADER_ELECTION_NAMESPACE")
	p := &Provider{
		manager: controllercmd.ManagerOptions{
			LeaderElection:          true,
			LeaderElectionID:        controllercmd.LeaderElectionNameID(metalv1alpha1.ExtensionName),
			LeaderElectionNamespace: namespace,
			WebhookServerPort:       443,
			WebhookCertDir:          "/tmp/gardener-extensions-cert",
		},
		heartbeat:   heartbeatcmd.Options{ExtensionName: metalv1alpha1.ExtensionName, Namespace: namespace},
		connector:   metal.NewConnector(metal.DefaultTimeout),
		seedAPIHost: os.Getenv("KUBERNETES_SERVICE_HOST"),
	}
	p.controllers = p.controllerSwitches()
	p.webhooks = webhookcmd.NewAddToManagerOptions(
		metalv1alpha1.ExtensionName,
		genericactuator.ShootWebhooksResourceName,
		genericactuator.ShootWebhookNamespaceSelector(metalv1alpha1.ProviderType),
		&p.general,
		&webhookcmd.ServerOptions{Namespace: os.Getenv("WEBHOOK_CONFIG_NAMESPACE")},
		p.webhookSwitches(),
	)

	p.options.Register(&p.rest, &p.manager, &p.general, &p.reconciler, p.controllers, p.webhooks, controllercmd.PrefixOption("heartbeat-", &p.heartbeat))
	for prefix, options := range map[string]*controllercmd.ControllerOptions{
		"audit-":          &p.concurrency.audit,
		"environments-":   &p.concurrency.environments,
		"bastion-":        &p.concurrency.bastion,
		"controlplane-":   &p.concurrency.controlPlane,
		"infrastructure-": &p.concurrency.infrastructure,
		"worker-":         &p.concurrency.worker,
		"healthcheck-":    &p.concurrency.healthCheck,
	} {
		options.MaxConcurrentReconciles = defaultConcurrency
		p.options.Register(controllercmd.PrefixOption(prefix, options))
	}
	return p
}

// AddFlags adds the subcommand's flags.
func (p *Provider) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.configFile, "config-file", "", "Path of the ControllerConfiguration file (required).")
	flags.StringVar(&p.ownImage, "image", "", "The reference of this image, which also runs the machine driver, the jump host and the audit forwarder.")
	flags.StringVar(&p.pprofAddress, "pprof-bind-address", "", "Where to serve Go's profiles, without authentication. Off by default.")
	p.options.AddFlags(flags)
}

// Complete checks the flags and reads the files that they name. It does not contact the seed.
func (p *Provider) Complete() (err error) {
	if p.configFile == "" {
		return errors.New("--config-file is required")
	}
	if p.config, err = config.Load(p.configFile); err != nil {
		return err
	}
	if p.images, err = images.Load(p.ownImage, overridefile.Path()); err != nil {
		return err
	}
	if p.pull, err = workload.PullFrom(p.config); err != nil {
		return err
	}
	if err := p.heartbeat.Validate(); err != nil {
		return err
	}

	if connection := p.config.ClientConnection; connection != nil && p.rest.Kubeconfig == "" {
		p.rest.Kubeconfig = connection.Kubeconfig
	}
	// Operators know only the webhook controlplane. The resource manager's is separate because it needs other selectors.
	if disabled := &p.webhooks.Switch.Disabled; slices.Contains(*disabled, controlplanewebhook.WebhookName) {
		*disabled = append(*disabled, controlplanewebhook.ResourceManagerWebhookName)
	}
	return p.options.Complete()
}

// Logger returns the logger that the flags ask for.
func (p *Provider) Logger() logr.Logger {
	return p.manager.Completed().Logger
}
