package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/component-base/logs"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/admission"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/provider"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/firewallmetrics"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
)

// server is a subcommand that runs until it gets a signal.
type server interface {
	AddFlags(*pflag.FlagSet)
	Complete() error
	Logger() logr.Logger
	Run(context.Context) error
}

func serverCommands() []*cobra.Command {
	return []*cobra.Command{
		serving(provider.New(), &cobra.Command{
			Use:     "provider",
			Short:   "Run the controllers and webhooks in a seed",
			Example: "  gardener-extension provider --config-file example/controller-config.yaml",
		}),
		serving(admission.New(), &cobra.Command{
			Use:     "admission",
			Short:   "Run the webhooks that default and validate a garden's objects",
			Example: "  DEFAULTER_PODSCIDR=10.64.0.0/12 gardener-extension admission --kubeconfig garden.yaml --webhook-config-namespace garden",
		}),
		newMachineControllerCommand(),
		serving(jumphost.New(os.Stderr), &cobra.Command{
			Use:     jumphost.CommandName,
			Short:   "Run a Bastion's SSH jump host in a shoot",
			Example: "  gardener-extension bastion --host-key-file host_key --authorized-key-file id_ed25519.pub --node-network 10.0.16.0/22",
		}),
		serving(auditforwarder.New(os.Stdout, os.Stderr), &cobra.Command{
			Use:     auditforwarder.CommandName,
			Short:   "Forward the audit events of a shoot's API server",
			Example: "  gardener-extension audit-forwarder --config-file config.json --tls-cert-file tls.crt --tls-private-key-file tls.key --client-ca-file ca.crt",
			PreRun:  func(*cobra.Command, []string) { debug.SetMemoryLimit(auditforwarder.MemoryLimit) },
		}),
		serving(firewallmetrics.New(os.Stderr), &cobra.Command{
			Use:     firewallmetrics.CommandName,
			Short:   "Relay the metrics of a shoot's firewalls to its Prometheus",
			Example: "  KUBECONFIG=shoot.yaml gardener-extension firewall-metrics --node-network 10.0.16.0/22",
		}),
	}
}

// serving makes the command run the server.
func serving(s server, command *cobra.Command) *cobra.Command {
	command.Args = cobra.NoArgs
	command.RunE = func(*cobra.Command, []string) error {
		if err := s.Complete(); err != nil {
			return err
		}
		// Gardener's library and client-go log through these.
		logf.SetLogger(s.Logger())
		klog.SetLogger(s.Logger())
		return s.Run(signals.SetupSignalHandler())
	}
	s.AddFlags(command.Flags())
	return command
}

func newMachineControllerCommand() *cobra.Command {
	server := options.NewMCServer()
	command := &cobra.Command{
		Use:     machinedriver.CommandName,
		Short:   "Run the machine driver beside a shoot's machine-controller-manager",
		Example: "  gardener-extension machine-controller --control-kubeconfig inClusterConfig --target-kubeconfig shoot.yaml --namespace shoot--dev--demo",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			logs.InitLogs()
			defer logs.FlushLogs()
			return machinedriver.Run(server)
		},
	}
	machinedriver.AddFlags(server, command.Flags())
	return command
}
