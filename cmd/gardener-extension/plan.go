package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
)

// exitWipes is the exit code of --fail-on-replace.
const exitWipes exitCode = 3

type planCommand struct {
	options       validate.Options
	from          []string
	format        string
	failOnReplace bool
}

func newPlanCommand() *cobra.Command {
	var p planCommand
	command := &cobra.Command{
		Use:   "plan [--from OLD] PATH...",
		Short: "Say what a Shoot will get, or which servers an edit will wipe, without a cluster",
		Long: `Say which servers, networks and components a new Shoot gets. With --from, say for each pool and the firewall
whether the edit changes nothing, applies live, updates in place, or replaces the machines and wipes their disks,
and whether nodes with local volumes will wait for consent.

PATH and OLD are read as by validate. Give the Shoot's profile with either, and the ControllerConfiguration if you have it.

It exits with 0 after a plan, 1 if the garden would refuse the manifests, 2 if an input cannot be read or planned,
and 3 with --fail-on-replace if a server would be replaced or freed.`,
		Example: `  gardener-extension plan cloudprofile.yaml shoot.yaml
  kubectl -n garden-dev get shoot demo -o yaml | gardener-extension plan --fail-on-replace --from - cloudprofile.yaml shoot.yaml`,
		RunE: p.run,
	}
	flags := command.Flags()
	flags.StringArrayVar(&p.from, "from", nil, "The manifests before the edit: a file, a folder or -. May be repeated.")
	flags.BoolVar(&p.failOnReplace, "fail-on-replace", false, "Exit with 3 if a machine or a firewall would be replaced or freed.")
	flags.StringVarP(&p.format, "output", "o", "text", "The format: text, json, or yaml for the objects that the provider would write.")
	p.options.Policy.AddFlags(flags)
	return command
}

func (p *planCommand) run(command *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0:
		return errors.New("name the files or folders to plan, or - for standard input")
	case p.format != "text" && p.format != "json" && p.format != "yaml":
		return fmt.Errorf("--output must be text, json or yaml, not %q", p.format)
	case p.failOnReplace && len(p.from) == 0:
		// Every shoot would count as new, and the pipeline would always pass.
		return errors.New("--fail-on-replace needs --from")
	}
	if err := prepareToRead(&p.options, command, paths); err != nil {
		return err
	}

	inputs, checked := validate.Load(p.options, p.from)
	if checked.ExitCode() != validate.ExitValid {
		if p.format == "yaml" {
			command.SetOut(command.ErrOrStderr())
		}
		return printResult(command, checked, p.format)
	}
	for _, warning := range checked.Warnings {
		command.PrintErrln(warning.Text("warning"))
	}
	if p.failOnReplace && !slices.ContainsFunc(inputs.Shoots, func(s validate.DefaultedShoot) bool { return s.Old != nil }) {
		return errors.New("--fail-on-replace has nothing to compare: --from holds none of the Shoots")
	}
	result, err := plan.Make(inputs, checked.Warnings)
	switch {
	case err != nil:
	case p.format == "yaml":
		err = result.WriteYAML(command.OutOrStdout())
	default:
		err = output.Write(command.OutOrStdout(), p.format, result)
	}
	if err == nil && p.failOnReplace && result.Wipes {
		return exitWipes
	}
	return err
}
