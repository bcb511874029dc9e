// Command bench prints what a full seed costs the provider. `make bench` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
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
	beside := flag.String("beside", "", "The absolute path of another build of the extension, to measure afterwards and compare with.")
	flag.Parse()
	if err := run(options, *beside); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(options bench.Options, beside string) error {
	if options.Shoots < 1 || options.Shoots > maxShoots {
		return fmt.Errorf("the number of shoots must be from 1 to %d", maxShoots)
	}
	logf.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A comparison needs only the reconciles and the memory.
	options.CountsOnly = beside != ""
	ours, err := measure(ctx, options)
	if err != nil || beside == "" {
		return err
	}
	options.Executable = beside
	other, err := measure(ctx, options)
	if err == nil {
		fmt.Print("\n", ours.Beside(other, filepath.Base(beside)))
	}
	return err
}

func measure(ctx context.Context, options bench.Options) (result bench.Result, err error) {
	if options.Dir, err = os.MkdirTemp("", "metal-bench-"); err != nil {
		return result, err
	}
	if result, err = bench.Run(ctx, options); err != nil {
		if result.Reconcile.CPU > 0 {
			fmt.Print("\nThe run is incomplete: what it did not reach stands as 0.\n", result)
		}
		return result, fmt.Errorf("%w\nThe logs are in %s", err, sandbox.LogDir(options.Dir))
	}
	fmt.Print("\n", result)
	if options.Profile {
		fmt.Println("\nThe profiles are in", sandbox.LogDir(options.Dir))
		return result, nil
	}
	return result, os.RemoveAll(options.Dir)
}
