package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/config"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/takeover"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

type takeoverCheck struct {
	seed               remote.Cluster
	configFile, format string
}

func newTakeoverCheckCommand() *cobra.Command {
	var check takeoverCheck
	command := &cobra.Command{
		Use:   "takeover-check --kubeconfig SEED",
		Short: "Say what taking over a seed's shoots would roll, delete or fail on",
		Long: `Compare each shoot of a seed with what this extension would make of it, before it replaces metal-stack's own.
It only reads, and reads no Secret. It prints the annotations that would keep a pool from rolling.

It exits with 0 if nothing would roll, be deleted or fail, 1 on findings, and 2 if the seed cannot be read or has
nothing to check.`,
		Example: `  gardener-extension takeover-check --kubeconfig seed.yaml --config-file config.yaml
  gardener-extension takeover-check --kubeconfig seed.yaml -o json | jq -r '.shoots[].command // empty'`,
		RunE: check.run,
	}
	flags := command.Flags()
	check.seed.AddFlags(flags, "seed")
	flags.StringVar(&check.configFile, "config-file", "", "The ControllerConfiguration that the provider will get. Adds checks of images and Duros.")
	flags.StringVarP(&check.format, "output", "o", "text", "The format of the result: text or json.")
	return command
}

func (c *takeoverCheck) run(command *cobra.Command, args []string) (err error) {
	switch {
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q; name the seed with --kubeconfig", args[0])
	case c.format != "text" && c.format != "json":
		return fmt.Errorf("--output must be text or json, not %q", c.format)
	}
	var configuration *configv1alpha1.ControllerConfiguration
	if c.configFile != "" {
		if configuration, err = config.Load(c.configFile); err != nil {
			return err
		}
	}

	seed, err := takeover.Connect(c.seed)
	if err != nil {
		return err
	}
	result, err := takeover.Check(command.Context(), seed, configuration)
	if err != nil {
		return err
	}
	if err := output.Write(command.OutOrStdout(), c.format, result); err != nil || !result.HasFindings() {
		return err
	}
	return exitCode(validate.ExitFindings)
}
