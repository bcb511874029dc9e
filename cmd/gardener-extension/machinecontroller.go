package main

import (
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/spf13/cobra"
	"k8s.io/component-base/logs"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
)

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
