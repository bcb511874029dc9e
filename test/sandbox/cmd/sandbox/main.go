// Command sandbox creates a shoot from users' manifests in a landscape of local processes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

// exitInterrupted is what shells report for a program that Ctrl-C has ended.
const exitInterrupted = 130

// maxFreeServers keeps a slip of the finger from filling the memory.
const maxFreeServers = 1000

var errInterrupted = errors.New("interrupted")

func main() {
	// The Kubernetes clients would otherwise complain on the terminal whenever an API server stops.
	logf.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	// The signals stay caught to the end, so that a second Ctrl-C cannot cut the cleanup short. SIGPIPE is not among
	// them, since any closed socket raises it; ignoring it lets a run finish whose reader has gone.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)

	switch err := newCommand().ExecuteContext(ctx); {
	case errors.Is(err, errInterrupted):
		fmt.Fprintln(os.Stderr, "\nInterrupted. Every process has ended.")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nError:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "sandbox",
		Short:             "Run the provider against a simulated metal-api, on this machine",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	var options options
	root.PersistentFlags().StringVar(&options.dir, "dir", "", "new or empty folder for state and logs, kept afterwards (default: a temporary one, kept after a failure)")
	root.PersistentFlags().DurationVar(&options.stepTimeout, "step-timeout", defaultStepTimeout, "how long one step may take")

	add := func(name, short string, then scenario) *cobra.Command {
		command := &cobra.Command{
			Use:   name + " PATH...",
			Short: short,
			Long:  short + ".\n\nEach PATH is a file or a folder. Together they hold one Shoot and its CloudProfile.",
			RunE: func(cmd *cobra.Command, paths []string) error {
				if len(paths) == 0 {
					return errors.New("name the files or folders that hold a Shoot and its CloudProfile, such as example")
				}
				return run(cmd.Context(), cmd.OutOrStdout(), options, paths, then)
			},
		}
		root.AddCommand(command)
		return command
	}
	var version string
	add("demo", "Create a shoot, show it, delete it, and show that nothing is left", func(ctx context.Context, l *landscape) error {
		if version != "" {
			if err := upgradeWithVolume(ctx, l, version); err != nil {
				return err
			}
		}
		return deleteAndVerify(ctx, l)
	}).Flags().StringVar(&version, "upgrade-to", "", "a later Kubernetes minor version, whose roll has to wait for a local volume")

	const freeServersFlag = "free-servers"
	up := add("up", "Create a shoot and keep it until Ctrl-C", stayUp)
	free := up.Flags().Int(freeServersFlag, 0, "how many servers of each size are free once the shoot is up (default: always enough)")
	up.PreRunE = func(*cobra.Command, []string) error {
		options.limits.FixedCredentials = true
		if up.Flags().Changed(freeServersFlag) {
			options.limits.FreeServers = free
		}
		if *free < 0 || *free > maxFreeServers {
			return fmt.Errorf("--%s must be between 0 and %d", freeServersFlag, maxFreeServers)
		}
		return nil
	}
	return root
}
