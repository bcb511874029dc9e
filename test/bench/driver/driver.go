// Package driver measures the real machine driver beside an idle shoot: real API servers as the seed and the shoot, and the
// simulator as metal-api. It needs Linux, for /proc.
package driver

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Size describes a shoot. Each volume is local, and has a claim and a pod.
type Size struct{ Nodes, Volumes int }

func (s Size) String() string { return fmt.Sprintf("%d nodes, %d volumes", s.Nodes, s.Volumes) }

// Options describe a run.
type Options struct {
	// Sizes are measured side by side, each with API servers of its own.
	Sizes []Size
	// Idle is how long the drivers are watched after their start.
	Idle time.Duration
	// HeartbeatPeriod lies between two updates of a Node's status.
	HeartbeatPeriod time.Duration
	// Dir receives a folder for each size, with its state, logs and profiles.
	Dir string
	// Profile takes a heap profile at the end.
	Profile  bool
	Progress io.Writer
}

// Result holds the figures for one size.
type Result struct {
	Size
	// Start is a restart beside a shoot that is marked already. It includes one round of machine-controller-manager's periodic
	// work: an orphan collection, and a reconcile of each Machine.
	Start, Idle Phase
	// Peak and Settled are the driver's own memory in bytes, without the mapped binary, sampled four times a second from the
	// restart on. Settled is the mean over the last quarter of the idle time.
	Peak, Settled uint64
}

// run is the state of the benchmark for one size.
type run struct {
	Options
	result      Result
	dir         string
	programs    programs.Paths
	seed, shoot *apiServer
	metal       *metalsim.Simulator
	driver      *process.Process
	port        *process.Port
	cleanup     steps.Cleanup
}

// Run stops all that it has started. The context bounds it.
func Run(ctx context.Context, options Options) (Results, error) {
	runner := steps.NewRunner(options.Progress, 10*time.Minute+options.Idle)
	paths, err := programs.Ensure(ctx, runner, programs.Etcd, programs.KubeAPIServer, programs.Extension)
	if err != nil {
		return nil, err
	}
	var runs []*run
	for _, size := range options.Sizes {
		r := &run{Options: options, result: Result{Size: size}, programs: paths, dir: filepath.Join(options.Dir, fmt.Sprint(size.Nodes, "-", size.Volumes))}
		defer r.cleanup.Run()
		runs = append(runs, r)
	}
	forAll := func(name string, do func(*run, context.Context) error) steps.Step {
		return steps.Step{Name: name, Do: func(ctx context.Context) error {
			return inParallel(ctx, len(runs), func(ctx context.Context, i int) error { return do(runs[i], ctx) })
		}}
	}
	if err := runner.Run(ctx,
		forAll("Start the API servers of the seeds and the shoots", (*run).startAPIServers),
		forAll("Allocate the servers, and fill the seeds", (*run).fillSeed),
		forAll("Fill the shoots", (*run).fillShoot),
		forAll("Let the machine drivers mark the Machines and Nodes", (*run).markAll),
		forAll("Restart the machine drivers", (*run).measureStart),
		forAll("Watch the idle machine drivers", (*run).measureIdle),
	); err != nil {
		return nil, err
	}
	var results Results
	for _, r := range runs {
		results = append(results, r.result)
	}
	return results, nil
}

// inParallel calls work for each index below the count, and ends at the first error.
func inParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}
