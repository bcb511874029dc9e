package sandbox

import (
	"context"
	"io"
	"path/filepath"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/garden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const (
	gardenName         = "garden"
	startGardenStep    = "Start the garden's etcd, kube-apiserver and gardener-apiserver"
	startAdmissionStep = "Start gardener-extension admission"
)

// GardenOptions configures a garden that has no seed. Only Dir is required.
type GardenOptions struct {
	// Dir receives the state, and the logs in its folder "logs". It must be new or empty, and stays after Stop.
	Dir string
	// Progress receives each step with its time.
	Progress io.Writer
	// AdmissionArgs and AdmissionEnv are added to admission's container.
	AdmissionArgs []string
	AdmissionEnv  map[string]string
}

// Garden is a running garden with our admission. Its methods are safe for concurrent use.
type Garden struct {
	// Client, Config and the file Kubeconfig have every right. Client is not cached, and drops warnings.
	Client           client.Client
	Config           *rest.Config
	Kubeconfig       string
	AdmissionLogFile string

	garden  *garden.Garden
	cleanup steps.Cleanup
}

// StartGarden starts a garden without a seed, whose Shoots are never scheduled. The context limits only the start.
// On an error nothing is left running.
func StartGarden(ctx context.Context, options GardenOptions) (*Garden, error) {
	g := &Garden{}
	w, err := openWorkspace(ctx, options.Dir, options.Progress, 0, &g.cleanup)
	if err == nil {
		admission := garden.AdmissionOptions{Args: options.AdmissionArgs, Env: options.AdmissionEnv}
		err = w.steps.Run(ctx,
			steps.Step{Name: startGardenStep, Do: func(ctx context.Context) error { return g.start(ctx, w) }},
			steps.Step{Name: startAdmissionStep, Do: func(ctx context.Context) error {
				return g.deployAdmission(ctx, g.garden.RunOwnPods(), admission)
			}},
		)
	}
	if err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

// Stop ends the garden's processes and returns when they are gone. It may be called again.
func (g *Garden) Stop() {
	g.cleanup.Run()
}

// EnsureProject creates a namespace garden-<project> and its Project, and returns when gardener-apiserver knows them.
// Gardener allows a project's name ten characters.
func (g *Garden) EnsureProject(ctx context.Context, namespace string) error {
	return g.garden.EnsureProject(ctx, namespace)
}

func (g *Garden) start(ctx context.Context, w *workspace) (err error) {
	if g.garden, err = garden.Start(ctx, garden.Options{
		Dir:      filepath.Join(w.dir, gardenName),
		LogDir:   filepath.Join(LogDir(w.dir), gardenName),
		Programs: w.programs,
		Log:      w.log.With("cluster", gardenName),
	}); err != nil {
		return err
	}
	g.cleanup.Add(g.garden.Stop)
	g.Client, g.Config, g.Kubeconfig = g.garden.Client, g.garden.Config, g.garden.Kubeconfig
	return nil
}

func (g *Garden) deployAdmission(ctx context.Context, runtime garden.Runtime, options garden.AdmissionOptions) error {
	err := g.garden.DeployAdmission(ctx, runtime, options)
	g.AdmissionLogFile = g.garden.AdmissionLogFile
	return err
}
