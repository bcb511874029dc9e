// Package gardenlet stands in for gardenlet. It runs the part of the shoot flows that concerns a provider, in
// gardenlet's order and with Gardener's own deployers.
package gardenlet

import (
	"context"
	"fmt"
	"sync"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	gardenletfeatures "github.com/gardener/gardener/pkg/gardenlet/features"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Shoot is one shoot in a seed. Different shoots may be driven at the same time, each by one goroutine.
type Shoot struct {
	// Name is the Shoot's name, and that of its Infrastructure, ControlPlane and Worker.
	Name string
	// Namespace is its namespace in the seed, and the name of its Cluster resource.
	Namespace string
	// Client, Config and the file Kubeconfig reach its API server, and Kubelet its pods, while that runs. A flow that
	// starts it anew renews them.
	Client     client.Client
	Config     *rest.Config
	Kubeconfig string
	Kubelet    *pods.Kubelet
	// NodeSSH stands for port 22 of its nodes. Nothing listens there unless a test does.
	NodeSSH *process.Port

	seed  *seed.Seed
	metal *metalsim.Simulator

	// manifests is what the garden holds. Only the flows' goroutine changes it, under the mutex.
	mutex     sync.Mutex
	manifests *manifests.Manifests

	// onStep, if set, hears of each step of a flow before it runs, with the percentage of the steps that are done.
	onStep func(ctx context.Context, name string, progress int32) error
	// onNetworking, if set, hears of the Infrastructure's networks. Like gardenlet, a flow copies them once, before the Worker.
	onNetworking func(context.Context, *gardencorev1beta1.NetworkingStatus) error

	// What one step of a flow leaves for a later one.
	secrets              secretsmanager.Interface
	infrastructureStatus *runtime.RawExtension
	// infrastructureSpec is what the Infrastructure last succeeded with in a whole flow.
	infrastructureSpec     []byte
	operatingSystemConfigs operatingsystemconfig.Interface

	// hasExtensions stays set once the Shoot has listed any.
	hasExtensions bool

	// State is what Migrate has saved for the next seed.
	State *gardencorev1beta1.ShootState
	// saving is true while State belongs to the running migration, and not to an earlier one.
	saving bool

	// cluster and the machines outlive hibernation and migration. Only cleanup ends them.
	cluster *cluster.Cluster
	dir     string
	cleanup steps.Cleanup
	// awake stops the API server and all that runs only with it. startedWith identifies the server's settings, and a
	// change of them restarts it.
	awake       steps.Cleanup
	startedWith string
	// hosts and nodeClient are what the machines reach. They are under the mutex.
	hosts      map[string]string
	nodeClient client.Client
	// exporters is the URL from SetFirewallExporters. It is under the mutex.
	exporters string
}

// NewShoot prepares a shoot's namespace, Cluster resource and secrets, from a completed copy of the manifests.
func NewShoot(ctx context.Context, seed *seed.Seed, metal *metalsim.Simulator, m *manifests.Manifests) (*Shoot, error) {
	s, err := claim(ctx, seed, metal, m)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx, s.reconcileOperation()); err != nil {
		return nil, fmt.Errorf("preparing %s: %w", s.Namespace, err)
	}
	return s, nil
}

// claim creates the shoot's namespace, and nothing in it.
func claim(ctx context.Context, seed *seed.Seed, metal *metalsim.Simulator, m *manifests.Manifests) (*Shoot, error) {
	// The deployers panic without gardenlet's feature gates. Registering them again changes nothing.
	gardenletfeatures.RegisterFeatureGates()

	m = m.DeepCopy()
	if err := m.Complete(); err != nil {
		return nil, err
	}
	m.Shoot.Generation = 1
	m.Shoot.Spec.SeedName = &seed.Options.Name
	m.Shoot.Status = gardencorev1beta1.ShootStatus{}
	identify(&m.Shoot.Status, m.Shoot, seed)

	// Creating fails for a name that is taken, where prepare would adopt the other shoot's resources.
	namespace := m.Shoot.Status.TechnicalID
	if err := seed.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); err != nil {
		return nil, fmt.Errorf("creating the shoot's namespace: %w", err)
	}
	return &Shoot{Name: m.Shoot.Name, Namespace: namespace, seed: seed, metal: metal, manifests: m, hosts: map[string]string{}}, nil
}

// identify writes the part of a Shoot's status that says which shoot it is, and where.
func identify(status *gardencorev1beta1.ShootStatus, shoot *gardencorev1beta1.Shoot, seed *seed.Seed) {
	status.UID = shoot.UID
	status.TechnicalID = gardenerutils.ComputeTechnicalID(manifests.ProjectName(shoot.Namespace), shoot)
	status.SeedName = &seed.Options.Name
	status.ClusterIdentity = new(fmt.Sprintf("%s-%s-sandbox", status.TechnicalID, shoot.UID))
	status.Gardener = gardencorev1beta1.Gardener{Name: "sandbox", Version: seed.GardenerVersion}
}

// Object returns a copy of the Shoot resource, with its defaults, its UID and what the flows have written into it.
func (s *Shoot) Object() *gardencorev1beta1.Shoot {
	return s.Manifests().Shoot
}

// Manifests returns a copy of the Shoot and all that belongs to it.
func (s *Shoot) Manifests() *manifests.Manifests {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.manifests.DeepCopy()
}

// Update edits the Shoot as its owner would in the garden. The seed learns of it with the next flow.
func (s *Shoot) Update(edit func(*gardencorev1beta1.Shoot)) {
	s.UpdateManifests(func(m *manifests.Manifests) { edit(m.Shoot) })
}

// UpdateManifests is Update for the Shoot's provider configs, its CloudProfile and its credentials.
func (s *Shoot) UpdateManifests(edit func(*manifests.Manifests)) {
	m := s.Manifests()
	edit(m)
	m.Shoot.Generation++
	s.store(m)
}

// Stop ends the shoot's API server and machines, and deletes nothing.
func (s *Shoot) Stop() {
	s.awake.Run()
	s.cleanup.Run()
}

// Abandon is for a shoot that is no longer needed. It is much faster than Delete, and frees nothing. It ends all the
// shoot's processes, also those in the seed, and marks the Shoot as failed, so that the provider stops retrying.
func (s *Shoot) Abandon(ctx context.Context) error {
	s.seed.Kubelet.Abandon(s.Namespace)
	s.Stop()
	if gone, err := s.isGone(ctx); gone || err != nil {
		return err
	}
	return s.amend(ctx, func(shoot *gardencorev1beta1.Shoot) {
		shoot.Status.ObservedGeneration = shoot.Generation
		shoot.Status.LastOperation.State = gardencorev1beta1.LastOperationStateFailed
	})
}

func (s *Shoot) store(m *manifests.Manifests) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.manifests = m
}

func (s *Shoot) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

func (s *Shoot) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// apiServerHost is the name under which nodes and firewalls reach the shoot's API server.
func (s *Shoot) apiServerHost() string {
	return v1beta1helper.GetAPIServerDomain(*s.manifests.Shoot.Spec.DNS.Domain)
}
