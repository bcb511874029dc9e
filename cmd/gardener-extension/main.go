// Command gardener-extension is the Gardener provider extension for metal-stack. Each of its programs is a subcommand.
package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
)

// exitError ends the program with a code of its own. The cause is nil if the command has printed its result already.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	return fmt.Sprint(e.cause)
}

// unusable gives an error the exit code for bad usage, so that a pipeline can tell it from a finding.
func unusable(err error) error {
	return exitError{code: validate.ExitUnusable, cause: err}
}

func main() {
	// A pool's hash includes the time of a rotation as text, with its zone. plan must use the same zone as a pod does.
	time.Local = time.UTC
	err := newCommand().Execute()
	if err == nil {
		return
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{code: 1, cause: err}
	}
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "Error:", exit.cause)
	}
	os.Exit(exit.code)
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
	root.SetVersionTemplate("gardener-extension {{.Version}} (Gardener " + version.Gardener() + ")\n")
	for _, command := range []*cobra.Command{
		newProviderCommand(), newAdmissionCommand(), newMachineControllerCommand(), newBastionCommand(), newAuditForwarderCommand(),
		newValidateCommand(), newPlanCommand(), newTakeoverCheckCommand(), newCloudProfileCommand(),
	} {
		command.Version = root.Version
		root.AddCommand(command)
	}
	return root
}
