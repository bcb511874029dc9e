package worker

import (
	"context"
	"sync"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// holdRetryInterval is how soon a Worker notices a consent. A roll goes on without it.
const holdRetryInterval = 20 * time.Second

// interruptKey leads to an *interrupt in a context.
type interruptKey struct{}

// interrupt ends the wait when its check fails.
type interrupt struct {
	check func() error
	fired bool
	// afterwards is what the reconcile must still do, though it does not reach its last hook.
	afterwards func(context.Context) error
}

// interruptibleManager lets us end the wait of Gardener's actuator, which has no hook for that. It would occupy one of the
// controller's workers for five minutes, or go on to delete a removed pool. Each round of the wait lists the Machines.
type interruptibleManager struct{ manager.Manager }

func (m interruptibleManager) GetClient() client.Client {
	return interruptibleClient{m.Manager.GetClient()}
}

type interruptibleClient struct{ client.Client }

func (c interruptibleClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	_, isMachines := list.(*machinev1alpha1.MachineList)
	if i, isSet := ctx.Value(interruptKey{}).(*interrupt); isSet && isMachines {
		if err := i.check(); err != nil {
			i.fired = true
			return err
		}
	}
	return c.Client.List(ctx, list, options...)
}

// Delete spares machine-controller-manager's pod after an interrupt. Gardener takes it for stuck if a failed wait has left
// a class without its set, and the manager has had no time for that.
func (c interruptibleClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	_, isPod := object.(*corev1.Pod)
	if i, isSet := ctx.Value(interruptKey{}).(*interrupt); isSet && isPod && i.fired {
		return nil
	}
	return c.Client.Delete(ctx, object, options...)
}

// retries tries a held Worker again at a steady pace. The usual back-off grows to a quarter of an hour, and Gardener's
// error for a requeue loses the error codes.
type retries struct {
	workqueue.TypedRateLimiter[reconcile.Request]
	// held has the Workers whose reconcile has just ended in a hold.
	held sync.Map
}

func newRetries() *retries {
	return &retries{TypedRateLimiter: workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]()}
}

// When implements workqueue.TypedRateLimiter.
func (r *retries) When(request reconcile.Request) time.Duration {
	if _, isHeld := r.held.LoadAndDelete(request.NamespacedName); isHeld {
		return holdRetryInterval
	}
	return r.TypedRateLimiter.When(request)
}
