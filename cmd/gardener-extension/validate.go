package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
)

func newValidateCommand() *cobra.Command {
	var (
		options validate.Options
		format  string
	)
	command := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check manifests as the garden would, without a cluster",
		Long: `Check Shoots, CloudProfiles, credentials and the ControllerConfiguration with admission's defaults and rules.

A PATH is a YAML or JSON file, a folder with its subfolders, or - for standard input. Give a Shoot's profile too.
DEFAULTER_* variables apply as they do in admission.

It exits with 0 if all is valid, 1 on findings, and 2 if an input cannot be read or there is nothing to check.`,
		Example: `  gardener-extension validate cloudprofile.yaml shoots/
  kubectl get cloudprofiles,namespacedcloudprofiles,shoots -A -o yaml | gardener-extension validate -o json -`,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the files or folders to check, or - for standard input")
			}
			if format != "text" && format != "json" {
				return fmt.Errorf("--output must be text or json, not %q", format)
			}
			if err := prepareToRead(&options, command, paths); err != nil {
				return err
			}
			return printResult(command, validate.Run(options), format)
		},
	}
	command.Flags().StringVarP(&format, "output", "o", "text", "The format of the result: text or json.")
	options.Policy.AddFlags(command.Flags())
	return command
}

// prepareToRead completes the options of validate and plan. It also makes the garbage collector work harder near 1 GiB;
// by default it lets the heap grow to twice what is in use.
func prepareToRead(options *validate.Options, command *cobra.Command, paths []string) (err error) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(768 << 20)
	}
	options.Paths, options.Stdin = paths, command.InOrStdin()
	options.Defaults, err = defaulting.FromEnvironment(os.Environ())
	return err
}

func printResult(command *cobra.Command, result validate.Result, format string) error {
	if err := output.Write(command.OutOrStdout(), format, result); err != nil {
		return err
	}
	for _, message := range result.Errors {
		command.PrintErrln("Error:", output.Printable(message))
	}
	if code := result.ExitCode(); code != validate.ExitValid {
		return exitCode(code)
	}
	return nil
}
