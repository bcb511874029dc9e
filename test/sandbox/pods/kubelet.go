// Package pods stands in for scheduler and kubelet. A container whose image is one of the sandbox's real programs
// runs as a local process, with what its Pod gives it; every other container only turns ready.
//
// Pods come from the real kube-controller-manager and pass the real admission, so a missing ServiceAccount or priority
// class stops a workload here as it would in production.
package pods

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Program turns a container into a local process: it names the executable, and moves the container's listeners and
// its way to the API server to where they are on this host.
type Program func(context.Context, *Launch) error

// Options configures a Kubelet.
type Options struct {
	// ProgramFor returns nil for an image that does not run here.
	ProgramFor func(image string) Program
	// IsLeftOut, if set, says which Pods only turn ready although they have a program.
	IsLeftOut func(*corev1.Pod) bool
	// TrustStandIns makes pods without a program ready without a look at their Secrets and ConfigMaps, since some of
	// those are made by programs that do not run.
	TrustStandIns bool
	// Dir holds the containers' files, and LogDir one folder of logs per namespace.
	Dir, LogDir string
	Log         *slog.Logger
}

// Kubelet runs the Pods of one cluster.
type Kubelet struct {
	options Options

	mutex   sync.Mutex
	cluster *cluster.Cluster
	runners map[types.UID]*runner
	// hostServices are the Services that a process outside any Pod serves.
	hostServices map[client.ObjectKey]hostService
	// exposed maps the IP and port of a Pod to the loopback address behind them.
	exposed map[string]string
	// abandoned holds the namespaces whose Pods no longer run.
	abandoned sets.Set[string]
}

// NewKubelet returns a Kubelet. Its Resolve can be handed to the cluster before that is started.
func NewKubelet(options Options) *Kubelet {
	return &Kubelet{
		options: options, runners: map[types.UID]*runner{}, hostServices: map[client.ObjectKey]hostService{},
		exposed: map[string]string{}, abandoned: sets.New[string](),
	}
}

// Start begins to run the cluster's Pods. The returned function ends all their processes.
func (k *Kubelet) Start(c *cluster.Cluster) (stop func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.cluster = c

	return steps.Background(func(ctx context.Context) {
		var running sync.WaitGroup
		steps.Loop(ctx, k.options.Log, func(ctx context.Context) error { return k.sync(ctx, &running) })
		running.Wait()
	})
}

// Abandon ends the processes of all Pods in a namespace, and starts none there again.
func (k *Kubelet) Abandon(namespace string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.abandoned.Insert(namespace)
}

func (k *Kubelet) sync(ctx context.Context, running *sync.WaitGroup) error {
	pods, replicaSets := &corev1.PodList{}, &appsv1.ReplicaSetList{}
	// This runs several times a second, so only the Pods that are kept or written are copied.
	if err := errors.Join(k.cluster.Cache.List(ctx, pods, client.UnsafeDisableDeepCopy), k.cluster.Cache.List(ctx, replicaSets, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	wanted := wantedPods(pods.Items, replicaSets.Items)

	k.mutex.Lock()
	maps.DeleteFunc(wanted, func(_ types.UID, pod wantedPod) bool { return k.abandoned.Has(pod.Namespace) })
	stopping := k.stopUnwanted(wanted)
	for uid, pod := range wanted {
		if k.runners[uid] == nil && !stopping[pod.workload] {
			podCtx, cancel := context.WithCancel(ctx)
			pod.Pod = pod.DeepCopy()
			r := newRunner(k, pod, cancel)
			k.runners[uid] = r
			running.Go(func() { r.run(podCtx, ctx) })
		}
	}
	var ended []*corev1.Pod
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil && k.runners[pod.UID] == nil {
			ended = append(ended, pod.DeepCopy())
		}
	}
	k.mutex.Unlock()

	// A Pod that is bound to a node stays until its kubelet confirms that the processes are gone.
	var errs []error
	for _, pod := range ended {
		errs = append(errs, client.IgnoreNotFound(k.cluster.Client.Delete(ctx, pod, client.GracePeriodSeconds(0))))
	}
	return errors.Join(errs...)
}

// stopUnwanted returns the workloads that still have a Pod on its way down.
func (k *Kubelet) stopUnwanted(wanted map[types.UID]wantedPod) map[types.UID]bool {
	stopping := map[types.UID]bool{}
	for uid, r := range k.runners {
		select {
		case <-r.done:
			delete(k.runners, uid)
		default:
			if _, ok := wanted[uid]; !ok {
				r.cancel()
				stopping[r.workload] = true
			}
		}
	}
	return stopping
}
