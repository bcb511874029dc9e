// Command roll prints how much time a roll with one spare server loses beyond the hardware's own. `make bench-roll` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

func main() {
	var speed hardwareTimes
	flag.DurationVar(&speed.wipe, "wipe", 2*time.Minute, "How long a freed server takes until it can be allocated again.")
	flag.DurationVar(&speed.install, "install", 2*time.Minute, "How long an allocated server takes until its kubelet starts.")
	flag.Parse()
	if err := run(speed); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(speed hardwareTimes) error {
	if speed.wipe < 0 || speed.install < 0 {
		return errors.New("the times to wipe and to install must not be negative")
	}
	logf.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "metal-bench-roll-")
	if err != nil {
		return err
	}
	result, err := measure(ctx, dir, speed)
	if err != nil {
		return fmt.Errorf("%w\nThe logs are in %s", err, sandbox.LogDir(dir))
	}
	fmt.Print("\n", result)
	return os.RemoveAll(dir)
}
