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

// server is a role that runs until it gets a signal.
type server interface {
	AddFlags(*pflag.FlagSet)
	Complete() error
	Logger() logr.Logger
	Run(context.Context) error
}

// serving makes the command run the role.
func serving(role server, command *cobra.Command) *cobra.Command {
	command.Args = cobra.NoArgs
	command.RunE = func(*cobra.Command, []string) error {
		if err := role.Complete(); err != nil {
			return err
		}
		// Gardener's library and client-go log through these.
		logf.SetLogger(role.Logger())
		klog.SetLogger(role.Logger())
		return role.Run(signals.SetupSignalHandler())
	}
	role.AddFlags(command.Flags())
	return command
}
