package powercycle_test

import (
	"context"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver/powercycle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func TestPowerCycle(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Power cycles")
}

const (
	namespace = fixture.Namespace
	after     = 10 * time.Minute
)

var (
	owner = metal.Owner{ID: fixture.ClusterID, ProjectID: fixture.Project, PartitionID: fixture.Partition}

	sim                   *metalsim.Simulator
	api                   *metal.Client
	seed, inShoot         client.Client
	seedEvents, ownEvents *events.FakeRecorder
	cycler                *powercycle.Cycler
	now                   time.Time
	// servers holds the IDs by node.
	servers map[string]string
)

// startShoot sets up a healthy shoot whose one pool has powerCycleAfter.
func startShoot(ctx context.Context, nodes ...string) {
	GinkgoHelper()
	sim, seed, inShoot = fixture.StartMetal(), inmemory.Client(), inmemory.Client()
	seedEvents, ownEvents = events.NewFakeRecorder(100), events.NewFakeRecorder(100)
	now, servers = time.Now().Truncate(time.Second), map[string]string{}
	var err error
	api, err = metal.NewConnector(metal.DefaultTimeout).Connect(sim.URL(), fixture.Credentials())
	Expect(err).NotTo(HaveOccurred())

	Expect(seed.Create(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
	Expect(seed.Create(ctx, &firewallv2.Firewall{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "firewall"}})).To(Succeed())
	setShoot(ctx, func(*gardencorev1beta1.Shoot) {})
	setFirewall(ctx, firewallv2.ConditionTrue)
	for _, name := range nodes {
		servers[name] = allocate(ctx, owner, name)
		Expect(seed.Create(ctx, &machinev1alpha1.Machine{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"name": namespace + "-pool"}, Finalizers: []string{"test/keep"}},
			Spec:       machinev1alpha1.MachineSpec{ProviderID: metal.Machine{ID: servers[name]}.ProviderID(owner)},
		})).To(Succeed())
		setMachineStatus(ctx, name, machinev1alpha1.CurrentStatus{Phase: machinev1alpha1.MachineRunning})
		Expect(inShoot.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(Succeed())
		setReady(ctx, corev1.ConditionTrue, name)
	}
	sim.FinishJobs()
	sim.ResetCalls()
	now = now.Add(24 * time.Hour)
	restartDriver()
}

func restartDriver() {
	cycler = &powercycle.Cycler{
		Namespace: namespace,
		Seed:      powercycle.Cluster{Live: seed, Cache: seed, Events: seedEvents},
		Shoot:     powercycle.Cluster{Live: inShoot, Cache: inShoot, Events: ownEvents},
		Connect:   func(context.Context) (*metal.Client, metal.Owner, error) { return api, owner, nil },
	}
}

func allocate(ctx context.Context, owner metal.Owner, name string) string {
	GinkgoHelper()
	server, err := api.AllocateWorker(ctx, owner, metal.WorkerRequest{Name: name, ProviderSpec: machineclass.ProviderSpec{
		Size: fixture.Size, Image: fixture.Image, Network: fixture.NodeNetwork, Tags: []string{owner.Tag()},
	}})
	Expect(err).NotTo(HaveOccurred())
	return server.ID
}

func edit[T client.Object](ctx context.Context, c client.Client, object T, change func(T)) {
	GinkgoHelper()
	Expect(c.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	change(object)
	Expect(c.Update(ctx, object)).To(Succeed())
}

func setShoot(ctx context.Context, change func(*gardencorev1beta1.Shoot)) {
	GinkgoHelper()
	shoot := &gardencorev1beta1.Shoot{TypeMeta: metav1.TypeMeta{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Shoot"}}
	shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{{Name: "pool", ProviderConfig: fixture.Raw(metalv1alpha1.WorkerConfig{
		TypeMeta: metalv1alpha1.TypeMeta("WorkerConfig"), PowerCycleAfter: &metav1.Duration{Duration: after},
	})}}
	change(shoot)
	edit(ctx, seed, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, func(c *extensionsv1alpha1.Cluster) { c.Spec.Shoot = *fixture.Raw(shoot) })
}

func setFirewall(ctx context.Context, connected firewallv2.ConditionStatus) {
	GinkgoHelper()
	edit(ctx, seed, &firewallv2.Firewall{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "firewall"}}, func(fw *firewallv2.Firewall) {
		fw.Status.Conditions = firewallv2.Conditions{
			{Type: firewallv2.FirewallReady, Status: firewallv2.ConditionTrue},
			{Type: firewallv2.FirewallControllerConnected, Status: connected, LastTransitionTime: metav1.NewTime(now)},
		}
	})
}

func getNode(ctx context.Context, name string) *corev1.Node {
	GinkgoHelper()
	node := &corev1.Node{}
	Expect(inShoot.Get(ctx, client.ObjectKey{Name: name}, node)).To(Succeed())
	return node
}

func getMachine(ctx context.Context, name string) *machinev1alpha1.Machine {
	GinkgoHelper()
	machine := &machinev1alpha1.Machine{}
	Expect(seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, machine)).To(Succeed())
	return machine
}

func setMachineStatus(ctx context.Context, name string, status machinev1alpha1.CurrentStatus) {
	GinkgoHelper()
	machine := getMachine(ctx, name)
	machine.Status.CurrentStatus = status
	Expect(seed.Status().Update(ctx, machine)).To(Succeed())
}

func setReady(ctx context.Context, status corev1.ConditionStatus, names ...string) {
	GinkgoHelper()
	for _, name := range names {
		node := getNode(ctx, name)
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.NewTime(now)}}
		Expect(inShoot.Status().Update(ctx, node)).To(Succeed())
	}
}

func goDown(ctx context.Context, names ...string) { setReady(ctx, corev1.ConditionUnknown, names...) }

func comeBack(ctx context.Context, names ...string) {
	now = now.Add(time.Second)
	setReady(ctx, corev1.ConditionTrue, names...)
}

func annotate(ctx context.Context, name, key, value string) {
	GinkgoHelper()
	edit(ctx, inShoot, getNode(ctx, name), func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) })
}

func ask(ctx context.Context, name string) {
	annotate(ctx, name, metalv1alpha1.AnnotationPowerCycle, "true")
}

func statusOf(ctx context.Context, name string) string {
	return getNode(ctx, name).Annotations[metalv1alpha1.AnnotationPowerCycleStatus]
}

// syncAfter lets the time pass, and then syncs twice, since the second pass must add nothing.
func syncAfter(ctx context.Context, duration time.Duration) {
	GinkgoHelper()
	now = now.Add(duration)
	Expect(cycler.Sync(ctx, now)).To(Succeed())
	Expect(cycler.Sync(ctx, now)).To(Succeed())
}

// cycled names the nodes whose servers got the command, in order.
func cycled() []string {
	names := []string{}
	for _, call := range sim.Calls() {
		for name, id := range servers {
			if call.Operation == metalsim.MachineCycle && call.ID == id {
				names = append(names, name)
			}
		}
	}
	return names
}

func drain(recorder *events.FakeRecorder) (all []string) {
	for len(recorder.Events) > 0 {
		all = append(all, <-recorder.Events)
	}
	return all
}
