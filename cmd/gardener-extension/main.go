// Command gardener-extension is the Gardener provider extension for metal-stack. Each of its roles is a subcommand.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/version"
)

func main() {
	if err := newCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "gardener-extension",
		Short:         "Gardener provider extension for metal-stack",
		Version:       version.Get(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetVersionTemplate("gardener-extension {{.Version}}\n")
	for _, role := range []*cobra.Command{newProviderCommand(), newAdmissionCommand(), newMachineControllerCommand()} {
		role.Version = root.Version
		root.AddCommand(role)
	}
	return root
}
