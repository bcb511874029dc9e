package main

import (
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/provider"
)

func newProviderCommand() *cobra.Command {
	extension := provider.New()
	command := &cobra.Command{
		Use:   "provider",
		Short: "Run the controllers and webhooks in a seed",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := extension.Complete(); err != nil {
				return err
			}
			// Gardener's library and client-go log through these.
			logf.SetLogger(extension.Logger())
			klog.SetLogger(extension.Logger())
			return extension.Run(signals.SetupSignalHandler())
		},
	}
	extension.AddFlags(command.Flags())
	return command
}
