// Command gardener-extension is the Gardener provider extension for metal-stack. Each of its programs is a subcommand.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
)

// exitCode ends the program without a message, because the command has printed its result already.
type exitCode int

func (c exitCode) Error() string {
	return fmt.Sprint("exit code ", int(c))
}

func main() {
	// A pool's hash includes the time of a rotation as text, with its zone. plan must use the same zone as a pod does.
	time.Local = time.UTC
	servers := serverCommands()
	tools := []*cobra.Command{newValidateCommand(), newPlanCommand(), newStatusCommand(), newOrphansCommand(), newTakeoverCheckCommand(), newCloudProfileCommand()}
	command, err := newRootCommand(slices.Concat(servers, tools)).ExecuteC()
	if err == nil {
		return
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	fmt.Fprintln(os.Stderr, "Error:", err)
	// A tool that fails exits with 2, so that a pipeline can tell the failure from a finding.
	if slices.Contains(tools, command) {
		os.Exit(validate.ExitUnusable)
	}
	os.Exit(1)
}

func newRootCommand(commands []*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:           "gardener-extension",
		Short:         "Gardener provider extension for metal-stack",
		Version:       version.Get(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetVersionTemplate("gardener-extension {{.Version}} (Gardener " + version.Gardener() + ")\n")
	for _, command := range commands {
		command.Version = root.Version
		root.AddCommand(command)
	}
	return root
}
