package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost"
)

func newBastionCommand() *cobra.Command {
	return serving(jumphost.New(os.Stderr), &cobra.Command{
		Use:     jumphost.CommandName,
		Short:   "Run a Bastion's SSH jump host in a shoot",
		Example: "  gardener-extension bastion --host-key-file host_key --authorized-key-file id_ed25519.pub --node-network 10.0.16.0/22",
	})
}
