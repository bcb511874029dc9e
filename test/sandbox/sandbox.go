// Package sandbox runs a small Gardener landscape as local processes: a seed with our provider, a simulated
// metal-api, any number of shoots, and a garden on request. docs/development/sandbox.md says what in it is real.
//
// A program that uses it should give controller-runtime a logger, which otherwise prints a warning.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/gardener/gardener/pkg/client/kubernetes"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	"k8s.io/apimachinery/pkg/runtime"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/gardenlet"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const seedName = "seed"

type (
	// Manifests is a Shoot with its CloudProfile, its credentials and the provider's configuration.
	Manifests = manifests.Manifests
	// Files is what users' files hold for a garden.
	Files = manifests.Files
	// Shoot drives one shoot through gardenlet's flows.
	Shoot = gardenlet.Shoot
)

// LoadManifests reads the manifests of one shoot from files and folders, for NewShoot.
func LoadManifests(paths ...string) (*Manifests, error) {
	return manifests.Load(paths...)
}

// ReadFiles reads the files and folders of one shoot for Garden.Apply.
func ReadFiles(paths ...string) (*Files, error) {
	return manifests.ReadFiles(paths...)
}

// Options configures a sandbox. Only Dir is required.
type Options struct {
	// Dir receives the state, and the logs in its folder "logs". It must be new or empty, and stays after Stop.
	Dir string
	// Config is the provider's configuration, and ProviderValues are further values for its chart, as YAML.
	Config         *configv1alpha1.ControllerConfiguration
	ProviderValues string
	// Registration and Binary are files to run in place of example/controller-registration.yaml and the checkout's build.
	Registration, Binary string
	// Garden starts a garden beside the seed, as AddGarden does, and gives the provider access to it.
	Garden bool
	// OnStocked is called after each successful Stock, also the garden's, and before the shoot allocates anything.
	OnStocked func(*metalsim.Simulator)
	// Metal configures the simulator.
	Metal metalsim.Options
	// Limits restrict what Stock gives to the simulator.
	Limits hardware.Limits
	// Progress receives each step with its time.
	Progress io.Writer
	// StepTimeout limits each step of a flow. It defaults to three minutes; a context's deadline can shorten it.
	StepTimeout time.Duration
	// KeepDeletionPauses lets the deletion of a Machine take as long as in a real seed.
	KeepDeletionPauses bool
}

// Sandbox is a running landscape. Its methods are safe for concurrent use.
type Sandbox struct {
	// Seed, SeedConfig and the file SeedKubeconfig have every right in the seed. Seed is not cached.
	Seed           client.Client
	SeedConfig     *rest.Config
	SeedKubeconfig string
	Metal          *metalsim.Simulator
	Provider       seed.Provider
	LogDir         string
	// Binary is the gardener-extension that runs.
	Binary string
	// Progress writes to Options.Progress, between the lines of the steps.
	Progress io.Writer
	// Garden is nil without Options.Garden.
	Garden *Garden

	workspace *workspace
	seed      *seed.Seed
	supplier  *hardware.Supplier
	onStocked func(*metalsim.Simulator)
	cleanup   steps.Cleanup

	keepDeletionPauses bool
	// shoots stops the control planes of the shoots, after the pods in the seed that talk to them.
	shoots steps.Cleanup
}

// Start builds the programs if necessary, and returns when the provider is ready. The context limits only the start.
// On an error nothing is left running.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	s := &Sandbox{supplier: &hardware.Supplier{Limits: options.Limits}, onStocked: options.OnStocked, keepDeletionPauses: options.KeepDeletionPauses}
	if err := s.start(ctx, options); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, options Options) error {
	w, err := openWorkspace(ctx, options.Dir, options.Progress, options.StepTimeout, &s.cleanup, programs.Sandbox()...)
	if err != nil {
		return err
	}
	s.workspace, s.LogDir, s.Progress = w, LogDir(w.dir), w.steps
	s.Binary = cmp.Or(options.Binary, w.programs[programs.Extension])
	w.programs[programs.Extension] = s.Binary
	provider := seed.ProviderOptions{Registration: options.Registration, Config: options.Config, Values: options.ProviderValues}
	if !options.Garden {
		return s.startMetalAndSeed(ctx, options.Metal, provider, nil)
	}

	// The garden's control plane does not need the seed, so the two start side by side.
	g := &Garden{}
	started := g.startInBackground(ctx, w)
	if err := s.startMetalAndSeed(ctx, options.Metal, provider, func() (seed.Garden, error) {
		if err := started(); err != nil {
			return seed.Garden{}, fmt.Errorf("starting the garden: %w", err)
		}
		return g.forSeed(), nil
	}); err != nil {
		_ = started() // The seed's error is the one to return.
		g.Stop()
		return err
	}
	s.Garden = g
	s.cleanup.Add(g.Stop)
	return s.connect(ctx, g)
}

func (s *Sandbox) startMetalAndSeed(ctx context.Context, metal metalsim.Options, provider seed.ProviderOptions, garden func() (seed.Garden, error)) error {
	var err error
	if s.Metal, err = metalsim.Start(metal); err != nil {
		return err
	}
	s.supplier.Metal = s.Metal
	s.cleanup.Add(s.Metal.Close)
	s.cleanup.Add(s.shoots.Run)
	return s.startSeed(ctx, seedName, provider, garden)
}

func (s *Sandbox) startSeed(ctx context.Context, name string, provider seed.ProviderOptions, garden func() (seed.Garden, error)) error {
	w := s.workspace
	scheme, err := NewScheme()
	if err != nil {
		return err
	}
	if s.seed, err = seed.Start(ctx, seed.Options{
		Name:     name,
		Dir:      filepath.Join(w.dir, name),
		LogDir:   filepath.Join(s.LogDir, name),
		Programs: w.programs,
		Scheme:   scheme,
		Provider: provider,
		Garden:   garden,
		Steps:    w.steps,
		Log:      w.log,

		KeepDeletionPauses: s.keepDeletionPauses,
	}); err != nil {
		return err
	}
	s.cleanup.Add(s.seed.Stop)
	s.Seed, s.SeedConfig, s.SeedKubeconfig, s.Provider = s.seed.Client, s.seed.Config, s.seed.Kubeconfig, s.seed.Provider
	return nil
}

// Stop ends every process and returns when they are gone. It may be called again.
func (s *Sandbox) Stop() {
	s.cleanup.Run()
}

// Stock gives the simulator what the manifests refer to: credentials, project, partition, networks, egress IPs, a node
// network that the Shoot brings, and the CloudProfile's sizes and images. Each call adds free machines for one such
// shoot, with its pools at their maximum and a roll under way, unless Options.Limits say otherwise.
func (s *Sandbox) Stock(m *Manifests) error {
	m = m.DeepCopy()
	if err := m.Complete(); err != nil {
		return err
	}
	if err := s.supplier.Stock(m); err != nil {
		return err
	}
	if s.onStocked != nil {
		s.onStocked(s.Metal)
	}
	return nil
}

// NewShoot prepares a shoot's namespace, Cluster resource and secrets, and starts nothing. It works on a copy of the
// manifests, in which it fills the gaps and points every metal-api endpoint at the simulator. No garden sees them.
func (s *Sandbox) NewShoot(ctx context.Context, m *Manifests) (*Shoot, error) {
	shoot, err := gardenlet.NewShoot(ctx, s.seed, s.Metal, m)
	if err != nil {
		return nil, err
	}
	s.shoots.Add(shoot.Stop)
	return shoot, nil
}

// UpdateProvider installs the provider with other values, and returns when just their Pods run and are ready. It renews
// Provider, so nothing else may use the sandbox meanwhile.
func (s *Sandbox) UpdateProvider(ctx context.Context, values string) error {
	options := s.seed.Options.Provider
	options.Values = values
	err := s.workspace.steps.Run(ctx, steps.Step{Name: "Update the provider", Do: func(ctx context.Context) error { return s.seed.InstallProvider(ctx, options) }})
	s.Provider = s.seed.Provider
	return err
}

// PodLogFile returns the file into which the seed's containers of that name write.
func (s *Sandbox) PodLogFile(namespace, container string) string {
	return s.seed.Kubelet.LogFile(namespace, container)
}

// PodAddress returns the loopback address behind a named port of a Pod in the seed.
func (s *Sandbox) PodAddress(pod client.ObjectKey, port string) (string, error) {
	return s.seed.Kubelet.PodAddress(pod, port)
}

// Crash kills the processes of a Pod in the seed, and keeps them down.
func (s *Sandbox) Crash(pod client.ObjectKey) error {
	return s.seed.Kubelet.Crash(pod)
}

// Kill kills the processes of a Pod in the seed, which then start again.
func (s *Sandbox) Kill(pod client.ObjectKey) error {
	return s.seed.Kubelet.Kill(pod)
}

// CheckProvider says why the provider's webhooks cannot be called, if they cannot, as after a Kill.
func (s *Sandbox) CheckProvider() error {
	return s.seed.Kubelet.CheckServing(s.Provider.Pod)
}

// ProviderRequests returns every request that the provider has sent to the seed's API server, oldest first and without
// bodies. Its leader election and heartbeat are among them; the machine driver has another ServiceAccount and is not.
func (s *Sandbox) ProviderRequests() ([]auditv1.Event, error) {
	return s.seed.AuditedRequests()
}

// NewScheme knows the kinds of seed and shoots alike.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(
		kubernetes.AddSeedSchemeToScheme(scheme),
		kubernetes.AddShootSchemeToScheme(scheme),
		firewallv2.AddToScheme(scheme),
		firewallv1.AddToScheme(scheme),
		durosv1.AddToScheme(scheme),
	)
}
