package protection

import (
	"context"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// debounceInterval lets a burst of changes end before the next pass.
	debounceInterval = 250 * time.Millisecond
	// retryInterval follows a pass that has failed.
	retryInterval = 5 * time.Second
	// resyncInterval bounds the time between passes. A watch that was broken does not show a change that has been undone since.
	resyncInterval = time.Minute
)

// Run syncs after every change in the two caches, until the context ends. It is no controller-runtime controller, because that
// would not start while the shoot is unreachable.
func (g Guard) Run(ctx context.Context, seed, shoot cache.Informers) {
	due := make(chan struct{}, 1)
	notify := func() {
		select {
		case due <- struct{}{}:
		default:
		}
	}
	for _, kind := range []client.Object{&machinev1alpha1.Machine{}, &machinev1alpha1.MachineSet{}, &machinev1alpha1.MachineDeployment{}, &machinev1alpha1.MachineClass{}} {
		go watch(ctx, seed, kind, notify)
	}
	for _, kind := range []client.Object{&corev1.Node{}, &corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{}, &storagev1.StorageClass{}, &corev1.Pod{}} {
		go watch(ctx, shoot, kind, notify)
	}
	next := time.AfterFunc(resyncInterval, notify)
	defer next.Stop()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-due:
			next.Reset(resyncInterval)
			if err := g.Sync(ctx); err != nil {
				logf.FromContext(ctx).Error(err, "Could not mark all protected nodes")
				next.Reset(retryInterval)
			}
		}
	}, debounceInterval)
}

func watch(ctx context.Context, informers cache.Informers, kind client.Object, notify func()) {
	handler := toolscache.FilteringResourceEventHandler{
		FilterFunc: func(object any) bool {
			pod, isPod := object.(*corev1.Pod)
			return !isPod || len(evictableClaims(pod)) > 0
		},
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { notify() },
			DeleteFunc: func(any) { notify() },
			UpdateFunc: func(before, after any) {
				if differ(before.(client.Object), after.(client.Object)) {
					notify()
				}
			},
		},
	}
	// An informer needs the API server's discovery. Sync reports that it is missing.
	_ = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		informer, err := informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		return err == nil, nil
	})
}

// differ reports whether an update has changed anything that Trim keeps. A Node's heartbeat has not, and needs no pass.
func differ(before, after client.Object) bool {
	before = before.DeepCopyObject().(client.Object)
	before.SetResourceVersion(after.GetResourceVersion())
	return !equality.Semantic.DeepEqual(before, after)
}

// Trim is the transform of the machine driver's caches. Whole pods and Nodes would double its memory. It keeps what the guard
// reads, the Nodes' attached volumes, which the drain needs, and their readiness and boot ID, which the power cycles need.
func Trim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Pod:
		if len(evictableClaims(o)) == 0 {
			return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, ResourceVersion: o.ResourceVersion}}, nil
		}
		o.Spec, o.Status = corev1.PodSpec{Volumes: o.Spec.Volumes}, corev1.PodStatus{}
	case *corev1.Node:
		conditions := o.Status.Conditions
		o.Status = corev1.NodeStatus{VolumesAttached: o.Status.VolumesAttached, NodeInfo: corev1.NodeSystemInfo{BootID: o.Status.NodeInfo.BootID}}
		for _, condition := range conditions {
			if condition.Type == corev1.NodeReady {
				condition.LastHeartbeatTime = metav1.Time{}
				o.Status.Conditions = []corev1.NodeCondition{condition}
			}
		}
	}
	return cache.TransformStripManagedFields()(object)
}
