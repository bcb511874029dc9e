// Package bench measures the real binary on a full seed: a real API server, and the simulator as metal-api.
// docs/development/performance.md describes the load.
package bench

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Options describe a run. It needs Linux, for /proc.
type Options struct {
	Shoots int
	// Executable is another build of the extension, to be measured in place of this checkout's.
	Executable string
	// WebhookCalls is the number of calls to each webhook.
	WebhookCalls int
	// CountsOnly leaves out the measurements that take long and count no requests: a hanging metal-api, and admission.
	CountsOnly bool
	// Dir receives the state, and in its folder "logs" the logs and the profiles.
	Dir string
	// Profile takes a CPU profile of each phase and a heap profile at the end, which adds to the figures.
	Profile  bool
	Progress io.Writer
}

// Result holds all figures.
type Result struct {
	Shoots int
	// Ready counts from the provider's start on the full seed.
	Ready time.Duration
	// Start fills the caches, and checks each shoot's health and webhook configuration. Its time ends with the health checks.
	Start Phase
	// Reconcile is that of Infrastructure and ControlPlane. It is the first after the start.
	Reconcile, Worker, Health Phase
	Memory                    Memory
	// Watched are the resources that the provider caches, as "resource/name" where it watches only one name.
	Watched []string

	OperatingSystemConfig, Defaulting, Validation Latency
	Outage                                        Outage
}

// run is the state of one benchmark.
type run struct {
	Options
	steps    *steps.Runner
	programs programs.Paths
	example  *manifests.Manifests
	seed     *seed.Seed
	metal    *metalsim.Simulator
	provider *provider
	// shoots are the namespaces.
	shoots []string
	// fakes holds the fakes by namespace. The mutex guards it while the seed is filled.
	fakes map[string]fakes
	mutex sync.Mutex
	// audited is how much of the audit log has been read.
	audited int64
	result  Result
	cleanup steps.Cleanup
}

// Run stops all that it has started. The context bounds it.
func Run(ctx context.Context, options Options) (Result, error) {
	r := &run{Options: options, result: Result{Shoots: options.Shoots}, steps: steps.NewRunner(options.Progress, 5*time.Minute+time.Duration(options.Shoots)*3*time.Second)}
	defer r.cleanup.Run()
	var err error
	if r.programs, err = programs.Ensure(ctx, r.steps, programs.Etcd, programs.KubeAPIServer, programs.Extension); err != nil {
		return r.result, err
	}
	all := []steps.Step{
		{Name: "Start the seed's API server and metal-api", Do: r.start},
		{Name: "Fill the seed, with pre-made keys", Do: r.fill},
		{Name: "Let the provider create the shoots", Do: r.create},
		{Name: "Restart the provider", Do: r.measureStart},
		{Name: "Reconcile every Infrastructure and ControlPlane", Do: r.measureReconcile},
		{Name: "Reconcile every Worker", Do: r.measureWorkers},
		{Name: "Check every shoot's health", Do: r.measureHealth},
		{Name: "Call the OperatingSystemConfig webhook", Do: r.measureSeedWebhook},
	}
	if !options.CountsOnly {
		all = append(all,
			steps.Step{Name: "Let most shoots' metal-api hang", Do: r.measureOutage},
			steps.Step{Name: "Start a garden, and call admission", Do: r.measureAdmission},
		)
	}
	err = r.steps.Run(ctx, all...)
	return r.result, err
}

func (r *run) start(ctx context.Context) (err error) {
	if r.example, err = manifests.Load(fixture.Examples()); err != nil {
		return err
	}
	if r.metal, err = metalsim.Start(metalsim.Options{Seed: 1}); err != nil {
		return err
	}
	r.cleanup.Add(r.metal.Close)
	if r.provider, err = r.newProvider(ctx); err != nil {
		return err
	}
	scheme, err := sandbox.NewScheme()
	if err != nil {
		return err
	}
	if r.seed, err = seed.StartBare(ctx, seed.Options{
		Name: "seed", Dir: filepath.Join(r.Dir, "seed"), LogDir: sandbox.LogDir(r.Dir), Programs: r.programs, Scheme: scheme,
		Steps: steps.NewRunner(io.Discard, time.Minute), Log: slog.New(slog.DiscardHandler),
	}, r.provider.webhooks.Address()); err != nil {
		return err
	}
	r.cleanup.Add(r.seed.Stop)
	r.cleanup.Add(r.provider.stop)
	return nil
}

// forEach works on several shoots at once, and ends at the first error.
func forEach[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}
