package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/credentials"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/orphans"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
)

type orphansCommand struct {
	garden  remote.Cluster
	options orphans.Options
	request orphans.Request
	// free and confirm are lists so that a repeated flag is noticed, where the last one would win.
	free, confirm []string
	format        string
}

type orphansResult interface {
	WriteText(io.Writer) error
	HasFindings() bool
}

func newOrphansCommand() *cobra.Command {
	c := orphansCommand{request: orphans.Request{Interval: 5 * time.Second}}
	command := &cobra.Command{
		Use:   "orphans --kubeconfig GARDEN [--free UID]",
		Short: "List what metal-api holds for shoots that a garden does not have, and free one of them",
		Long: `List by cluster ID the servers, IPs and networks that metal-api holds for shoots that this garden does not have.
Other gardens and Cluster API use the same tags, so a listed cluster may be alive.

--free shows one such cluster, asks, and frees what it has shown, as the shoot's deletion would have. That wipes the
servers' disks. It can be interrupted and repeated.

Credentials come from METAL_AUTH_TOKEN or METAL_AUTH_HMAC. For a key other than the admin's, set
METAL_AUTH_HMAC_AUTH_TYPE to Metal-View, which can list, or Metal-Edit, which can also free.

It exits with 0 if nothing is listed or left, 1 if something is, and 2 on a failure or a wrong argument.`,
		Example: `  export METAL_AUTH_HMAC_AUTH_TYPE=Metal-Edit METAL_AUTH_HMAC="$(cat edit.key)"
  gardener-extension orphans --kubeconfig garden.yaml
  gardener-extension orphans --kubeconfig garden.yaml --free 5d1c7a52-0b9e-4f63-8a41-c2e7d90f3b16`,
		RunE: c.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	c.garden.AddFlags(flags, "garden")
	flags.StringVar(&c.options.Endpoint, "endpoint", "", "The URL of metal-api. Required if the garden's CloudProfiles name several.")
	flags.StringVar(&c.options.Project, "project", "", "Consider only this metal-stack project.")
	flags.StringArrayVar(&c.free, "free", nil, "Free the one cluster with this `UID`, after asking.")
	flags.StringArrayVar(&c.confirm, "confirm", nil, "The same `UID` again, in place of the question.")
	flags.BoolVar(&c.request.AllowEmptyGarden, "allow-empty-garden", false, "Let --free go on although the garden has none of metal-api's clusters.")
	flags.DurationVar(&c.request.Wait, "wait", 5*time.Minute, "How long --free waits for metal-api to release the servers' IPs.")
	flags.StringVarP(&c.format, "output", "o", "text", "The format of the result: text or json.")
	return command
}

func (c *orphansCommand) check(args []string) error {
	switch {
	case len(args) > 0:
		// The argument is not quoted: it may be a URL with a password.
		return errors.New("unexpected argument; name the garden with --kubeconfig, and one cluster with --free")
	case c.format != "text" && c.format != "json":
		return fmt.Errorf("--output must be text or json, not %q", c.format)
	case len(c.free) > 1:
		return errors.New("--free takes one cluster, and must not be repeated")
	case len(c.confirm) > 0 && !slices.Equal(c.confirm, c.free):
		return errors.New("--confirm must repeat the UID of --free, once")
	case c.request.Wait < 0:
		return fmt.Errorf("--wait must not be negative, but is %s", c.request.Wait)
	}
	return nil
}

func (c *orphansCommand) run(command *cobra.Command, args []string) (err error) {
	if err := c.check(args); err != nil {
		return err
	}
	if c.options.Garden, err = c.garden.Connect(); err != nil {
		return err
	}
	if c.options.Credentials, err = credentials.FromEnv(os.Getenv); err != nil {
		return err
	}
	c.options.Timeout, c.options.Stderr = c.garden.Timeout, command.ErrOrStderr()
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var result orphansResult
	if len(c.free) == 0 {
		result, err = orphans.List(ctx, c.options)
	} else {
		c.request.UID, c.request.Confirm = c.free[0], c.confirmation(command)
		result, err = orphans.Free(ctx, c.options, c.request)
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted; repeat the command to go on")
	} else if err != nil {
		// metal-api's messages quote names that others have chosen.
		return errors.New(output.Printable(err.Error()))
	}
	if err := output.Write(command.OutOrStdout(), c.format, result); err != nil || !result.HasFindings() {
		return err
	}
	return exitCode(validate.ExitFindings)
}

// confirmation takes no answer from a pipe or a file, where nobody has seen the question.
func (c *orphansCommand) confirmation(command *cobra.Command) func(context.Context, orphans.Cluster) (bool, error) {
	confirmed := len(c.confirm) > 0
	if !confirmed && term.IsTerminal(int(os.Stdin.Fd())) {
		return orphans.Ask(os.Stdin, command.ErrOrStderr())
	}
	return func(context.Context, orphans.Cluster) (bool, error) {
		if !confirmed {
			command.PrintErrln("There is no terminal to ask on. A script repeats the UID with --confirm.")
		}
		return confirmed, nil
	}
}
