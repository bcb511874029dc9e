package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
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

func stayUp(ctx context.Context, l *landscape) error {
	l.say("\nUp after %s.\n", l.elapsed())
	printTable(l.out, [][]string{
		{"Garden", "export KUBECONFIG=" + l.Garden.Kubeconfig},
		{"Seed", "export KUBECONFIG=" + l.SeedKubeconfig},
		{"Shoot", "export KUBECONFIG=" + l.shoot.Kubeconfig},
		{"Its namespace in the seed", l.shoot.Namespace},
		{"metal-api", l.Metal.URL()},
		{"Provider metrics", "http://" + l.Provider.MetricsAddress + "/metrics"},
		{"Logs", l.LogDir},
	})

	shoot := fmt.Sprintf("-n %s shoot %s", l.object.Namespace, l.object.Name)
	l.say("\nTry these with the garden's KUBECONFIG, in another terminal. Each operation shows its steps here.\n")
	printTable(l.out, [][]string{
		{"Follow the shoots", "kubectl get shoots -A --watch"},
		{"Change this one", "kubectl edit " + shoot},
		{"Apply an edited file, or a new one", "kubectl apply -f FILE"},
		{"Look into this one", "kubectl --kubeconfig " + l.shoot.Kubeconfig + " get nodes"},
		{"Or into any other", "kubectl --kubeconfig " + filepath.Join(filepath.Dir(l.SeedKubeconfig), "shoot--PROJECT--NAME", "kubeconfig") + " get nodes"},
		{"Confirm its deletion", "kubectl annotate " + shoot + " " + v1beta1constants.ConfirmationDeletion + "=true"},
		{"Delete it", "kubectl delete " + shoot},
	})
	l.say("\nPress Ctrl-C to stop.")
	<-ctx.Done()
	l.say("\nStopping")
	return nil
}

// say prints a line. It ignores errors, so that a closed pipe does not leave a shoot half deleted.
func (l *landscape) say(format string, args ...any) {
	_, _ = fmt.Fprintf(l.out, format+"\n", args...)
}

func (l *landscape) elapsed() time.Duration {
	return time.Since(l.started).Round(time.Second)
}
