package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/status"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
)

type statusCommand struct {
	seed   remote.Cluster
	format string
}

func newStatusCommand() *cobra.Command {
	var c statusCommand
	command := &cobra.Command{
		Use:   "status --kubeconfig SEED [NAMESPACE...]",
		Short: "Show what a seed's shoots and their servers are doing",
		Long: `Print a line for each shoot of a seed, the troubled first. For a shoot that is named by its namespace in the seed, print
its nodes and firewalls with their servers, its network and IPs, and what waits for what.

It only reads. It asks metal-api with the credentials in each shoot's Secret cloudprovider, and never asks the shoot itself.
What it cannot reach is marked as unknown.

It exits with 0 if no shoot is troubled, 1 if one is or could not be read in full, and 2 if the seed cannot be read or
lacks a named shoot.`,
		Example: `  gardener-extension status --kubeconfig seed.yaml
  gardener-extension status --kubeconfig seed.yaml shoot--dev--demo
  gardener-extension status --kubeconfig seed.yaml -o json | jq -r '.shoots[] | select(.state == "troubled") | .namespace'`,
		RunE: c.run,
	}
	c.seed.AddFlags(command.Flags(), "seed")
	command.Flags().StringVarP(&c.format, "output", "o", "text", "The format of the result: text or json.")
	return command
}

func (c *statusCommand) run(command *cobra.Command, namespaces []string) error {
	if c.format != "text" && c.format != "json" {
		return fmt.Errorf("--output must be text or json, not %q", c.format)
	}
	seed, err := c.seed.Connect()
	if err != nil {
		return err
	}
	progress := remote.StartProgress(command.ErrOrStderr(), remote.ProgressInterval)
	result, err := status.Read(command.Context(), seed, status.Options{Namespaces: namespaces, Timeout: c.seed.Timeout, Progress: progress})
	progress.Stop()
	if err != nil {
		return err
	}
	if err := output.Write(command.OutOrStdout(), c.format, result); err != nil || !result.HasFindings() {
		return err
	}
	return exitCode(validate.ExitFindings)
}
