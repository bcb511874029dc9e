package sandbox

import (
	"context"
	"io"
	"path/filepath"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/garden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/gardenlet"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const (
	gardenName         = "garden"
	startGardenStep    = "Start the garden's control plane with Gardener's programs"
	startAdmissionStep = "Start gardener-extension admission from its charts"
)

// GardenOptions configures a garden that has no seed. Only Dir is required.
type GardenOptions struct {
	// Dir receives the state, and the logs in its folder "logs". It must be new or empty, and stays after Stop.
	Dir string
	// Progress receives each step with its time.
	Progress io.Writer
	// AdmissionValues are values for admission's charts, as YAML.
	AdmissionValues string
	// WithoutOperator installs admission as in a garden that is not virtual: behind a Service, with its pod's own account.
	WithoutOperator bool
	// ControllerManager starts gardener-controller-manager. Without it there is no maintenance, a NamespacedCloudProfile
	// gets no status, and a bound Secret gets no label.
	ControllerManager bool
}

// Garden is a running garden with our admission. Its methods are safe for concurrent use.
type Garden struct {
	// Client, Config and the file Kubeconfig have every right. Client is not cached, and drops warnings.
	Client           client.Client
	Config           *rest.Config
	Kubeconfig       string
	AdmissionLogFile string
	// DistantWindow is a maintenance window that does not open for at least 21 hours. Apply gives it to a Shoot that names
	// none. A Shoot that is stored in another way needs it too, because Gardener's default is a random hour.
	DistantWindow gardencorev1beta1.MaintenanceTimeWindow

	garden   *garden.Garden
	progress io.Writer
	// follower is nil without a seed.
	follower *gardenlet.Follower
	cleanup  steps.Cleanup
}

// StartGarden starts a garden without a seed, whose Shoots are never scheduled. The context limits only the start.
// On an error nothing is left running.
func StartGarden(ctx context.Context, options GardenOptions) (*Garden, error) {
	g := &Garden{}
	wanted := []programs.Program{programs.Etcd, programs.KubeAPIServer, programs.KubeControllerManager, programs.GardenerAPIServer, programs.Extension}
	if options.ControllerManager {
		wanted = append(wanted, programs.GardenerControllerManager)
	}
	w, err := openWorkspace(ctx, options.Dir, options.Progress, 0, &g.cleanup, wanted...)
	if err == nil {
		err = w.steps.Run(ctx,
			steps.Step{Name: startGardenStep, Do: func(ctx context.Context) error {
				return g.start(ctx, w, garden.Options{ControllerManager: options.ControllerManager})
			}},
			steps.Step{Name: startAdmissionStep, Do: func(ctx context.Context) error {
				runtime := g.garden.RunOwnPods()
				runtime.WithoutOperator = options.WithoutOperator
				return g.deployAdmission(ctx, runtime, options.AdmissionValues)
			}},
		)
	}
	if err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

// AddGarden starts a garden whose admission runs in the sandbox's seed, and whose Shoots are created there. A sandbox
// takes one garden, and stops it with itself. The provider keeps running, without access to the garden.
func (s *Sandbox) AddGarden(ctx context.Context) (*Garden, error) {
	g := &Garden{}
	s.cleanup.Add(g.Stop)
	err := s.workspace.steps.Run(ctx,
		steps.Step{Name: startGardenStep, Do: func(ctx context.Context) error { return g.startForSeed(ctx, s.workspace) }},
		steps.Step{Name: "Hand the provider's installation to the garden", Do: func(ctx context.Context) error {
			return s.seed.JoinGarden(ctx, g.forSeed())
		}},
	)
	if err == nil {
		err = s.connect(ctx, g)
	}
	if err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

// connect runs admission in a seed that has joined the garden, and schedules all Shoots to that seed.
func (s *Sandbox) connect(ctx context.Context, g *Garden) error {
	g.cleanup.Add(s.seed.LeaveGarden)
	if err := s.workspace.steps.Run(ctx, steps.Step{Name: startAdmissionStep, Do: func(ctx context.Context) error {
		if err := g.garden.ScheduleTo(ctx, s.seed.Options.Name); err != nil {
			return err
		}
		return g.deployAdmission(ctx, garden.Runtime{Cluster: s.seed.Cluster, Kubelet: s.seed.Kubelet}, "")
	}}); err != nil {
		return err
	}
	g.follower = gardenlet.Follow(gardenlet.FollowerOptions{Garden: g.garden, Seed: s.seed, Metal: s.Metal, Stock: s.Stock, Shoots: &s.shoots})
	g.cleanup.Add(g.follower.Stop)
	return nil
}

// Stop ends the garden's processes and returns when they are gone. It may be called again.
func (g *Garden) Stop() {
	g.cleanup.Run()
}

// ResolveWebhook finds the address behind the host and port of a webhook's URL.
func (g *Garden) ResolveWebhook(ctx context.Context, hostPort string) (string, error) {
	return g.garden.ResolveWebhook(ctx, hostPort)
}

// EnsureProject creates a namespace garden-<project> and its Project, and returns when gardener-apiserver knows them.
func (g *Garden) EnsureProject(ctx context.Context, namespace string) error {
	return g.garden.EnsureProject(ctx, namespace)
}

// ProjectAdmin adds an admin to the project of a namespace, and returns that user's access, under Gardener's own roles.
// It needs gardener-controller-manager.
func (g *Garden) ProjectAdmin(ctx context.Context, namespace string) (*rest.Config, error) {
	return g.garden.ProjectAdmin(ctx, namespace)
}

// Apply creates users' objects in order, with the projects and extension types that they need, and fills each with the
// garden's reply. It prints the garden's warnings as progress, and stops at the first refusal.
func (g *Garden) Apply(ctx context.Context, objects ...client.Object) error {
	return g.garden.Apply(ctx, g.progress, objects...)
}

// InSeed returns the seed's side of a Shoot, to look at and not to drive. It is nil while the seed holds nothing of it.
func (g *Garden) InSeed(shoot *gardencorev1beta1.Shoot) *Shoot {
	if g.follower == nil {
		return nil
	}
	return g.follower.Shoot(shoot.UID)
}

// Await returns when the operation for the Shoot's generation has succeeded, or a Shoot in deletion is gone. It fails
// at the operation's first error, and leaves the latest state in shoot.
func (g *Garden) Await(ctx context.Context, shoot *gardencorev1beta1.Shoot) error {
	return g.garden.Await(ctx, shoot)
}

// startInBackground returns the function that waits for the result.
func (g *Garden) startInBackground(ctx context.Context, w *workspace) (wait func() error) {
	wait = sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(ctx, w.stepTimeout)
		defer cancel()
		return g.startForSeed(ctx, w)
	})
	go func() { _ = wait() }()
	return wait
}

func (g *Garden) startForSeed(ctx context.Context, w *workspace) error {
	return g.start(ctx, w, garden.Options{ControllerManager: true, Scheduler: true})
}

func (g *Garden) forSeed() seed.Garden {
	return seed.Garden{Cluster: g.garden.Cluster, AddSeed: g.garden.AddSeed}
}

func (g *Garden) start(ctx context.Context, w *workspace, options garden.Options) (err error) {
	options.Dir, options.LogDir = filepath.Join(w.dir, gardenName), filepath.Join(LogDir(w.dir), gardenName)
	options.Programs, options.Log = w.programs, w.log.With("cluster", gardenName)
	if g.garden, err = garden.Start(ctx, options); err != nil {
		return err
	}
	g.cleanup.Add(g.garden.Stop)
	g.progress = w.steps
	g.Client, g.Config, g.Kubeconfig, g.DistantWindow = g.garden.Client, g.garden.Config, g.garden.Kubeconfig, g.garden.DistantWindow
	return nil
}

func (g *Garden) deployAdmission(ctx context.Context, runtime garden.Runtime, values string) error {
	err := g.garden.DeployAdmission(ctx, runtime, values)
	g.AdmissionLogFile = g.garden.AdmissionLogFile
	return err
}
