package worker

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// holdRetryInterval is how soon a held Worker notices a consent. The roll itself goes on without the Worker.
	holdRetryInterval = 20 * time.Second
	// shortageRetryLimit is shorter than a server's installation, so the Worker is waiting again when the last node joins.
	shortageRetryLimit = time.Minute
	firstRetry         = 5 * time.Millisecond
)

type rateLimiter = workqueue.TypedRateLimiter[reconcile.Request]

// retries keeps a Worker that waits for consent or for servers from the usual back-off, which grows to a quarter of an hour.
// A roll with one spare server fails the Worker at each wipe. Gardener's RequeueAfterError would lose the error codes.
type retries struct {
	rateLimiter
	shortages rateLimiter
	// held and short have the Workers whose reconcile has just ended in a hold, or for lack of servers.
	held, short sync.Map
}

func newRetries() *retries {
	return &retries{
		rateLimiter: workqueue.DefaultTypedControllerRateLimiter[reconcile.Request](),
		shortages:   workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, shortageRetryLimit),
	}
}

// RateLimiter says when a Worker is tried again whose reconcile has failed.
func (a *Actuator) RateLimiter() workqueue.TypedRateLimiter[reconcile.Request] { return a.retries }

func (r *retries) When(request reconcile.Request) time.Duration {
	_, isHeld := r.held.LoadAndDelete(request.NamespacedName)
	_, isShort := r.short.LoadAndDelete(request.NamespacedName)
	switch {
	case isHeld:
		return holdRetryInterval
	case isShort:
		return r.shortages.When(request)
	default:
		return r.rateLimiter.When(request)
	}
}

func (r *retries) Forget(request reconcile.Request) {
	r.shortages.Forget(request)
	r.rateLimiter.Forget(request)
}
