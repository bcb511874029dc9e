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
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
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
	workers map[types.UID]*worker
	// hostServices are the Services that a process outside any Pod serves, with its address.
	hostServices map[client.ObjectKey]string
}

// NewKubelet returns a Kubelet. Its Resolve can be handed to the cluster before that is started.
func NewKubelet(options Options) *Kubelet {
	return &Kubelet{options: options, workers: map[types.UID]*worker{}, hostServices: map[client.ObjectKey]string{}}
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

func (k *Kubelet) sync(ctx context.Context, running *sync.WaitGroup) error {
	pods, replicaSets := &corev1.PodList{}, &appsv1.ReplicaSetList{}
	if err := errors.Join(k.cluster.Cache.List(ctx, pods), k.cluster.Cache.List(ctx, replicaSets)); err != nil {
		return err
	}
	wanted := wantedPods(pods.Items, replicaSets.Items)

	k.mutex.Lock()
	stopping := k.stopUnwanted(wanted)
	for uid, pod := range wanted {
		if k.workers[uid] == nil && !stopping[pod.workload] {
			workerCtx, cancel := context.WithCancel(ctx)
			w := newWorker(k, pod, cancel)
			k.workers[uid] = w
			running.Go(func() { w.run(workerCtx, ctx) })
		}
	}
	var ended []*corev1.Pod
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil && k.workers[pod.UID] == nil {
			ended = append(ended, &pod)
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
	for uid, w := range k.workers {
		select {
		case <-w.done:
			delete(k.workers, uid)
		default:
			if _, ok := wanted[uid]; !ok {
				w.cancel()
				stopping[w.workload] = true
			}
		}
	}
	return stopping
}
