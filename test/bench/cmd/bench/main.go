// Command bench prints what a full seed costs the provider. `make bench` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/bench"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// maxShoots fits into the simulator's super network and into etcd's default quota.
const maxShoots = 4000

func main() {
	options := bench.Options{WebhookCalls: 2000, Progress: os.Stderr}
	flag.IntVar(&options.Shoots, "shoots", 250, "The number of shoots.")
	flag.BoolVar(&options.Profile, "profile", false, "Take profiles, and keep them with the logs.")
	flag.Parse()
	if err := run(options); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(options bench.Options) (err error) {
	if options.Shoots < 1 || options.Shoots > maxShoots {
		return fmt.Errorf("the number of shoots must be from 1 to %d", maxShoots)
	}
	logf.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if options.Dir, err = os.MkdirTemp("", "metal-bench-"); err != nil {
		return err
	}
	result, err := bench.Run(ctx, options)
	if err != nil {
		if result.Reconcile.CPU > 0 {
			fmt.Print("\nThe run is incomplete: what it did not reach stands as 0.\n", result)
		}
		return fmt.Errorf("%w\nThe logs are in %s", err, sandbox.LogDir(options.Dir))
	}
	fmt.Print("\n", result)
	if options.Profile {
		fmt.Println("\nThe profiles are in", sandbox.LogDir(options.Dir))
		return nil
	}
	return os.RemoveAll(options.Dir)
}
