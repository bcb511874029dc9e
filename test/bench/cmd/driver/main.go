// Command driver prints what an idle shoot costs its machine driver. `make bench-driver` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/bench/driver"
)

func main() {
	options := driver.Options{
		Sizes: []driver.Size{{Nodes: 10, Volumes: 100}, {Nodes: 10, Volumes: 1000}, {Nodes: 100, Volumes: 1000}},
		// The kubelet and node-problem-detector each report every five minutes.
		HeartbeatPeriod: 5 * time.Minute / 2,
		Progress:        os.Stderr,
	}
	flag.DurationVar(&options.Idle, "idle", 90*time.Second, "How long the idle drivers are watched.")
	flag.BoolVar(&options.Profile, "profile", false, "Take heap profiles, and keep them with the logs.")
	flag.Parse()
	if err := run(options); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(options driver.Options) (err error) {
	logf.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if options.Dir, err = os.MkdirTemp("", "metal-bench-driver-"); err != nil {
		return err
	}
	results, err := driver.Run(ctx, options)
	if err != nil {
		return fmt.Errorf("%w\nThe logs are in %s", err, options.Dir)
	}
	fmt.Print("\n", results)
	if options.Profile {
		fmt.Println("\nThe profiles are in", options.Dir)
		return nil
	}
	return os.RemoveAll(options.Dir)
}
