// Package nodedeletion_test runs what stands between a node's deletion and the wipe of its server, and needs an API
// server: our two admission policies, and machine-controller-manager's drain.
package nodedeletion_test

import (
	"context"
	"testing"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var (
	// cluster is both the seed and the shoot.
	cluster   apiserver.Server
	namespace string
)

func TestNodeDeletion(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Node deletion")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	cluster = apiserver.Start(ctx, apiserver.Gardener(ctx, "machine.sapcloud.io_*", "extensions.gardener.cloud_workers"))
})

var _ = BeforeEach(func(ctx SpecContext) {
	namespace = "shoot--dev--" + rand.String(6)
	Expect(cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
})

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// create makes objects for the length of the spec.
func create(ctx context.Context, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(cluster.Create(ctx, object)).To(Succeed())
		DeferCleanup(func(ctx SpecContext) { kube.Remove(ctx, cluster, object) })
	}
}

// worker is a running Machine with its Node.
type worker struct {
	machine *machinev1alpha1.Machine
	node    *corev1.Node
}

// addWorker adds a worker named "node", as an upgrade or a takeover finds it: the guard has not checked it yet.
func addWorker(ctx context.Context) worker {
	GinkgoHelper()
	w := worker{
		machine: &machinev1alpha1.Machine{ObjectMeta: named("node")},
		node:    &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", Finalizers: []string{"node.machine.sapcloud.io/machine-controller"}}},
	}
	w.machine.Finalizers = []string{"machine.sapcloud.io/machine-controller-manager"}
	create(ctx, w.machine, w.node)
	w.setPhase(ctx, machinev1alpha1.MachineRunning)
	return w
}

func (w worker) setPhase(ctx context.Context, phase machinev1alpha1.MachinePhase) {
	GinkgoHelper()
	kube.SetStatus(ctx, cluster, w.machine, `{"currentStatus": {"phase": "`+string(phase)+`"}}`)
}

func syncGuard(ctx context.Context) {
	GinkgoHelper()
	clients := protection.Clients{Live: cluster, Cache: cluster}
	Expect(protection.Guard{Namespace: namespace, Seed: clients, Shoot: clients}.Sync(ctx)).To(Succeed())
}
