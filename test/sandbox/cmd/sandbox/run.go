package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const defaultStepTimeout = 2 * time.Minute

type options struct {
	dir         string
	stepTimeout time.Duration
}

// landscape is a sandbox with one shoot that is up.
type landscape struct {
	*sandbox.Sandbox
	shoot *sandbox.Shoot
	// before is what metal-api held before the shoot was created.
	before  inventory
	started time.Time
	out     io.Writer
}

// scenario is what a subcommand does once the shoot is up.
type scenario func(context.Context, *landscape) error

func run(ctx context.Context, out io.Writer, options options, paths []string, then scenario) error {
	manifests, err := sandbox.LoadManifests(paths...)
	if err != nil {
		return err
	}
	temporary := options.dir == ""
	if options.dir, err = prepareDir(options.dir); err != nil {
		return err
	}

	err = runLandscape(ctx, out, options, manifests, then)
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

func runLandscape(ctx context.Context, out io.Writer, options options, manifests *sandbox.Manifests, then scenario) error {
	l := &landscape{out: out, started: time.Now()}

	l.say("Starting a seed and a simulated metal-api")
	var err error
	if l.Sandbox, err = sandbox.Start(ctx, sandbox.Options{
		Dir:         options.dir,
		Config:      manifests.ControllerConfiguration,
		Progress:    out,
		StepTimeout: options.stepTimeout,
	}); err != nil {
		return err
	}
	defer l.Stop()

	if err := l.Stock(manifests); err != nil {
		return fmt.Errorf("stocking the simulator: %w", err)
	}
	l.before = takeInventory(l.Metal)

	l.say("\nCreating shoot %s", manifests.Shoot.Name)
	if l.shoot, err = l.NewShoot(ctx, manifests); err != nil {
		return err
	}
	if err := l.shoot.Reconcile(ctx); err != nil {
		return err
	}
	if err := l.shoot.WaitForConditions(ctx); err != nil {
		return err
	}
	if err := l.show(ctx); err != nil {
		return err
	}
	return then(ctx, l)
}

func stayUp(ctx context.Context, l *landscape) error {
	l.say("\nUp after %s.\n", l.elapsed())
	printTable(l.out, [][]string{
		{"Seed", "export KUBECONFIG=" + l.SeedKubeconfig},
		{"Shoot", "export KUBECONFIG=" + l.shoot.Kubeconfig},
		{"Its namespace", l.shoot.Namespace},
		{"metal-api", l.Metal.URL()},
		{"Provider metrics", "http://" + l.Provider.MetricsAddress + "/metrics"},
		{"Logs", l.LogDir},
	})
	l.say("\nPress Ctrl-C to stop.")
	<-ctx.Done()
	l.say("\nStopping")
	return nil
}

// say prints a line. A reader that has gone is no reason to leave a shoot half deleted.
func (l *landscape) say(format string, args ...any) {
	_, _ = fmt.Fprintf(l.out, format+"\n", args...)
}

func (l *landscape) elapsed() time.Duration {
	return time.Since(l.started).Round(time.Second)
}
