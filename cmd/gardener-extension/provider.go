package main

import (
	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/provider"
)

func newProviderCommand() *cobra.Command {
	return serving(provider.New(), &cobra.Command{
		Use:     "provider",
		Short:   "Run the controllers and webhooks in a seed",
		Example: "  gardener-extension provider --config-file example/controller-config.yaml",
	})
}
