package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/credentials"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// exitWipes is the exit code of --fail-on-replace.
const exitWipes exitCode = 3

type planCommand struct {
	options       validate.Options
	from          []string
	format        string
	endpoint      string
	at            time.Time
	failOnReplace bool
}

func newPlanCommand() *cobra.Command {
	var p planCommand
	command := &cobra.Command{
		Use:   "plan [--from OLD] PATH...",
		Short: "Say what a Shoot will get, and which servers an edit or a maintenance will wipe, without a cluster",
		Long: `Say which servers, networks and components a new Shoot gets. With --from, say for each pool and the firewall
whether the edit changes nothing, applies live, updates in place, or replaces the machines and wipes their disks,
and whether nodes with local volumes will wait for consent. It also says what each shoot's next maintenance does, and when.
For several shoots it leaves out those that do not change, and ends with the totals by partition and size.

PATH and OLD are read as by validate. Give the Shoot's profile with either, and the ControllerConfiguration if you have it.
With --endpoint, it asks metal-api for the free servers. Credentials then come from METAL_AUTH_TOKEN or METAL_AUTH_HMAC.

It exits with 0 after a plan, 1 if the garden would refuse the manifests, 2 if an input cannot be read or planned,
and 3 with --fail-on-replace if a server would be replaced or freed, by the edit or by a maintenance that it brings on.`,
		Example: `  gardener-extension plan cloudprofile.yaml shoot.yaml
  kubectl -n garden-dev get shoot demo -o yaml | gardener-extension plan --fail-on-replace --from - cloudprofile.yaml shoot.yaml
  kubectl get cloudprofiles,namespacedcloudprofiles,shoots -A -o yaml > fleet.yaml
  gardener-extension plan --at YYYY-MM-DD --endpoint https://metal-api.example.com/metal fleet.yaml
  gardener-extension plan --fail-on-replace --from fleet.yaml new-cloudprofile.yaml`,
		RunE: p.run,
	}
	flags := command.Flags()
	flags.StringArrayVar(&p.from, "from", nil, "The manifests before the edit: a file, a folder or -. May be repeated.")
	flags.BoolVar(&p.failOnReplace, "fail-on-replace", false, "Exit with 3 if a machine or a firewall would be replaced or freed.")
	flags.TimeVar(&p.at, "at", time.Time{}, []string{time.DateOnly, time.RFC3339}, "Predict each maintenance up to the one on this `date`, such as 2027-03-01 (UTC) or 2027-03-01T12:00:00+01:00.")
	flags.StringVar(&p.endpoint, "endpoint", "", "The `URL` of a metal-api, whose free servers are set against the totals.")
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
	case !p.at.IsZero() && p.at.Before(time.Now().Truncate(24*time.Hour)):
		return fmt.Errorf("--at only looks ahead, and %s has passed", p.at.Format(time.DateOnly))
	}
	addCapacity, err := p.connect(command.Context())
	if err != nil {
		return err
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
	for _, line := range plan.WarningLines(checked.Warnings, len(inputs.Shoots)) {
		command.PrintErrln(line)
	}
	if p.failOnReplace && !slices.ContainsFunc(inputs.Shoots, func(s validate.DefaultedShoot) bool { return s.Old != nil }) {
		return errors.New("--fail-on-replace has nothing to compare: --from holds none of the Shoots")
	}
	// A Shoot that cannot be planned, or a metal-api that does not answer, does not hide the rest of the plan.
	result, err := plan.Make(inputs, checked.Warnings, plan.Options{Now: time.Now(), Until: p.at, Defaults: p.options.Defaults})
	switch {
	case len(result.Shoots) == 0:
	case p.format == "yaml":
		err = errors.Join(err, result.WriteYAML(command.OutOrStdout()))
	default:
		err = errors.Join(err, addCapacity(&result))
		err = errors.Join(err, output.Write(command.OutOrStdout(), p.format, result))
	}
	if err == nil && p.failOnReplace && result.Wipes {
		return exitWipes
	}
	return err
}

// connect returns the step that asks metal-api. It never takes the address from a profile: whoever edits that file
// would get the credentials.
func (p *planCommand) connect(ctx context.Context) (func(*plan.Plan) error, error) {
	if p.endpoint == "" {
		return func(*plan.Plan) error { return nil }, nil
	}
	access, err := credentials.FromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	api, err := metal.NewConnector(metal.DefaultTimeout).ConnectWith(p.endpoint, access)
	return func(result *plan.Plan) error { return result.AddCapacity(ctx, api, p.endpoint) }, err
}
