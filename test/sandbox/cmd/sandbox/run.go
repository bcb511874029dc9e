package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

const defaultStepTimeout = 2 * time.Minute

type options struct {
	dir         string
	stepTimeout time.Duration
	limits      hardware.Limits
}

// landscape is a sandbox with one shoot that is up.
type landscape struct {
	*sandbox.Sandbox
	// object is the Shoot in the garden, and shoot its side in the seed.
	object *gardencorev1beta1.Shoot
	shoot  *sandbox.Shoot
	// before is what metal-api held before the shoot was created.
	before  inventory
	started time.Time
	out     io.Writer
}

// scenario is what a subcommand does once the shoot is up.
type scenario func(context.Context, *landscape) error

func run(ctx context.Context, out io.Writer, options options, paths []string, then scenario) error {
	files, err := sandbox.ReadFiles(paths...)
	if err != nil {
		return err
	}
	temporary := options.dir == ""
	if options.dir, err = prepareDir(options.dir); err != nil {
		return err
	}

	err = runLandscape(ctx, out, options, files, then)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\n\nThe logs are in %s", err, sandbox.LogDir(options.dir))
	}
	if err != nil {
		err = errInterrupted
	}
	if temporary {
		return errors.Join(err, os.RemoveAll(options.dir))
	}
	return err
}

func prepareDir(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "metal-sandbox-")
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("--dir %s is not empty", dir)
	}
	return dir, os.MkdirAll(dir, 0o700)
}

func runLandscape(ctx context.Context, out io.Writer, options options, files *sandbox.Files, then scenario) error {
	l := &landscape{out: out, started: time.Now(), object: files.Shoot}

	l.say("Starting a garden, a seed and a simulated metal-api")
	var first sync.Once
	var err error
	if l.Sandbox, err = sandbox.Start(ctx, sandbox.Options{
		Dir:         options.dir,
		Config:      files.ControllerConfiguration,
		Garden:      true,
		Limits:      options.limits,
		OnStocked:   func(metal *metalsim.Simulator) { first.Do(func() { l.before = takeInventory(metal) }) },
		Progress:    out,
		StepTimeout: options.stepTimeout,
	}); err != nil {
		return err
	}
	defer l.Stop()
	// A flow may be in the middle of a line when the scenario prints.
	l.out = l.Progress

	l.say("\nApplying the files to the garden")
	if err := l.Garden.Apply(ctx, files.Objects()...); err != nil {
		return err
	}
	if err := l.Garden.Await(ctx, l.object); err != nil {
		return err
	}
	if l.shoot = l.Garden.InSeed(l.object); l.shoot == nil {
		return errors.New("the Shoot was deleted before it was up")
	}
	if err := l.show(ctx); err != nil {
		return err
	}
	return then(ctx, l)
}

// say prints a line. It ignores errors, so that a closed pipe does not leave a shoot half deleted.
func (l *landscape) say(format string, args ...any) {
	_, _ = fmt.Fprintf(l.out, format+"\n", args...)
}

func (l *landscape) elapsed() time.Duration {
	return time.Since(l.started).Round(time.Second)
}
