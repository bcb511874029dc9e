package main

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

// server is a subcommand that runs until it gets a signal.
type server interface {
	AddFlags(*pflag.FlagSet)
	Complete() error
	Logger() logr.Logger
	Run(context.Context) error
}

// serving makes the command run the server.
func serving(s server, command *cobra.Command) *cobra.Command {
	command.Args = cobra.NoArgs
	command.RunE = func(*cobra.Command, []string) error {
		if err := s.Complete(); err != nil {
			return err
		}
		// Gardener's library and client-go log through these.
		logf.SetLogger(s.Logger())
		klog.SetLogger(s.Logger())
		return s.Run(signals.SetupSignalHandler())
	}
	s.AddFlags(command.Flags())
	return command
}
