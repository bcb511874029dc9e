// Package shootenv sets up shoots for the suites of the Worker and firewall controllers. Each shoot is as far as it is
// when gardenlet deploys its Worker: it has a metal-api of its own, a node network, and fakeseed's controllers.
package shootenv

import (
	"context"
	"fmt"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/client/network"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientevents "k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

// Seed is one suite's API server.
type Seed struct {
	client  client.Client
	example *manifests.Manifests
	shoots  int
}

// StartSeed is for BeforeSuite. From then on the provider's waits count turns instead of time.
func StartSeed(ctx context.Context) *Seed {
	GinkgoHelper()
	logf.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	fakeseed.WaitByTurns()
	server := apiserver.Start(ctx, must(apiserver.MetalCRDs()), apiserver.Gardener(ctx, "machine.sapcloud.io_*", "resources.gardener.cloud_*", "extensions.gardener.cloud_*"))
	Expect(fakeseed.PrepareSeed(ctx, server, "seed")).To(Succeed())
	example := must(fakeseed.Example())
	example.Shoot.Spec.Provider.Workers[0].Minimum = 1
	return &Seed{client: server.Client, example: example}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// Env is the example's shoot, with one machine in each of its two pools.
type Env struct {
	*fakeseed.Gardenlet

	// Seed is not confined to the shoot's namespace.
	Seed          client.Client
	Metal         *metalsim.Simulator
	Connector     *metal.Connector
	Owner         metal.Owner
	NodeNetworkID string
	Recorder      *clientevents.FakeRecorder

	controllers *fakeseed.Controllers
	names       fakeseed.Names
	nodeCIDR    string
	events      []string
}

// NewShoot returns a shoot in a new namespace. Its metal-api stops with the spec.
func (s *Seed) NewShoot(ctx context.Context) *Env {
	GinkgoHelper()
	s.shoots++
	e := &Env{
		Gardenlet: fakeseed.NewGardenlet(s.example, fmt.Sprintf("shoot--dev--test%d", s.shoots)),
		Seed:      s.client,
		Metal:     must(metalsim.Start(metalsim.Options{Seed: 1, IPReleaseDelay: time.Hour, ProvisioningTime: time.Hour})),
		Connector: metal.NewConnector(metal.DefaultTimeout),
		Recorder:  clientevents.NewFakeRecorder(1000),
		names:     fakeseed.Names{},
	}
	DeferCleanup(e.Metal.Close)
	Expect(hardware.Stock(e.Metal, e.Manifests)).To(Succeed())
	Expect(e.Redirect(e.Metal.URL())).To(Succeed())

	config := must(e.InfrastructureConfig())
	e.Owner = metal.Owner{ID: string(e.Shoot.UID), ProjectID: config.ProjectID, PartitionID: config.PartitionID}
	nodes := must(e.Metal.Client().Network().AllocateNetwork(network.NewAllocateNetworkParams().WithBody(&models.V1NetworkAllocateRequest{
		Projectid: config.ProjectID, Partitionid: config.PartitionID, Labels: map[string]string{tag.ClusterID: e.Owner.ID},
	}), nil)).Payload
	e.NodeNetworkID, e.nodeCIDR = *nodes.ID, nodes.Prefixes[0]

	Expect(e.BeginCreation(ctx, s.client)).To(Succeed())
	Expect(e.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: tokenSecret}})).To(Succeed())
	Expect(e.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: tokenSecret}})).To(Succeed())
	Expect(fakeseed.CreateReadyDeployment(ctx, e.Client, e.Namespace, firewallmanager.Name, 1)).To(Succeed())
	Expect(e.Seed.Create(ctx, e.Webhooks())).To(Succeed())
	e.arrive(ctx)
	return e
}

// arrive takes a creation or a restoration up to the Worker.
func (e *Env) arrive(ctx context.Context) {
	GinkgoHelper()
	Expect(e.DeployInfrastructure(ctx)).To(Succeed())
	infrastructure := kube.Read[extensionsv1alpha1.Infrastructure](ctx, e.Seed, e.Namespace, e.Shoot.Name)
	infrastructure.Status.NodesCIDR = &e.nodeCIDR
	Expect(e.Client.Status().Update(ctx, infrastructure)).To(Succeed())
	Expect(e.DeployMachineControllerManager(ctx)).To(Succeed())
	Expect(e.DeployWorker(ctx)).To(Succeed())

	// The seed also stands for a shoot without Nodes.
	driver := machinedriver.New(e.Connector, &clientevents.FakeRecorder{}, e.Seed, e.Seed, machinedriver.Options{Nodes: e.Seed})
	e.controllers = fakeseed.NewControllers(e.Seed, e.Namespace, fakeseed.Options{
		Driver: driver, Metal: e.Metal, Owner: e.Owner, Names: e.names, FirewallUserData: userData(e.issueToken(ctx)),
	})
	e.Metal.ResetCalls()
	e.Events()
	e.events = nil
}

// MoveToNextSeed follows the Worker's migration. It stores the state, empties the namespace, and takes a restoration in
// the same namespace up to the Worker. Running firewalls cannot report to the new seed.
func (e *Env) MoveToNextSeed(ctx context.Context) {
	GinkgoHelper()
	Expect(e.PersistState(ctx)).To(Succeed())
	Expect(e.DropMachineObjects(ctx)).To(Succeed())
	worker := kube.Read[extensionsv1alpha1.Worker](ctx, e.Seed, e.Namespace, e.Shoot.Name)
	worker.Finalizers = nil
	Expect(e.Client.Update(ctx, worker)).To(Succeed())
	Expect(e.Client.Delete(ctx, worker)).To(Succeed())
	Expect(e.Client.Delete(ctx, e.Infrastructure())).To(Succeed())

	e.Shoot.Status.LastOperation.Type = gardencorev1beta1.LastOperationTypeRestore
	Expect(e.SyncCluster(ctx)).To(Succeed())
	e.arrive(ctx)
}

// Resources brings the Cluster and the Worker up to date with the manifests, and reads them as Gardener's reconciler does.
func (e *Env) Resources(ctx context.Context) (*extensionsv1alpha1.Worker, *extensionscontroller.Cluster) {
	GinkgoHelper()
	Expect(e.SyncCluster(ctx)).To(Succeed())
	// Gardener refuses to copy the machines' state to a Worker that has one.
	if e.Shoot.Status.LastOperation.Type != gardencorev1beta1.LastOperationTypeRestore || kube.Read[extensionsv1alpha1.Worker](ctx, e.Seed, e.Namespace, e.Shoot.Name).Status.State == nil {
		Expect(e.DeployWorker(ctx)).To(Succeed())
	}
	return kube.Read[extensionsv1alpha1.Worker](ctx, e.Seed, e.Namespace, e.Shoot.Name), must(extensionscontroller.GetCluster(ctx, e.Seed, e.Namespace))
}

// WithTurns returns the context for a call of the provider. Whenever that waits, the fake controllers take a turn.
func (e *Env) WithTurns(ctx context.Context) context.Context {
	return fakeseed.WithPause(ctx, func(ctx context.Context) { e.turn(ctx) })
}

// Settle lets the fake controllers finish their work.
func (e *Env) Settle(ctx context.Context) {
	GinkgoHelper()
	Expect(e.controllers.Settle(ctx)).To(Succeed())
}

func (e *Env) turn(ctx context.Context) {
	GinkgoHelper()
	if kube.Read[corev1.Secret](ctx, e.Seed, e.Namespace, tokenSecret).Data[corev1.ServiceAccountTokenKey] == nil {
		e.issueToken(ctx)
	}
	_, err := e.controllers.Turn(ctx)
	e.reportMachineFailures(ctx)
	if err == nil || !metal.Mentions(err.Error(), metal.NoFreeMachine) {
		Expect(err).NotTo(HaveOccurred())
		return
	}
	// The real firewall-controller-manager reports a refused allocation in a condition.
	for _, fw := range e.Firewalls(ctx) {
		if len(fw.Status.Conditions) == 0 {
			fw.Status.Phase = firewallv2.FirewallPhaseCreating
			fw.Status.Conditions.Set(firewallv2.NewCondition(firewallv2.FirewallCreated, firewallv2.ConditionFalse, "NotCreated", err.Error()))
			Expect(e.Client.Status().Update(ctx, &fw)).To(Succeed())
		}
	}
}

// reportMachineFailures writes the driver's errors to the Machines too, as the real machine-controller-manager does.
func (e *Env) reportMachineFailures(ctx context.Context) {
	GinkgoHelper()
	for _, deployment := range must(fakeseed.List[*machinev1alpha1.MachineDeployment](ctx, e.Client, &machinev1alpha1.MachineDeploymentList{})) {
		for _, failed := range deployment.Status.FailedMachines {
			machine := kube.Read[machinev1alpha1.Machine](ctx, e.Seed, e.Namespace, failed.Name)
			machine.Status.LastOperation = failed.LastOperation
			Expect(e.Client.Status().Update(ctx, machine)).To(Succeed())
		}
	}
}

// Manager returns as much of a manager as an actuator needs. Its client has no cache.
func (e *Env) Manager() manager.Manager { return uncachedManager{env: e} }

type uncachedManager struct {
	manager.Manager
	env *Env
}

func (m uncachedManager) GetClient() client.Client                       { return m.env.Seed }
func (m uncachedManager) GetAPIReader() client.Reader                    { return m.env.Seed }
func (m uncachedManager) GetScheme() *runtime.Scheme                     { return m.env.Seed.Scheme() }
func (m uncachedManager) GetEventRecorder(string) recorder.EventRecorder { return m.env.Recorder }
