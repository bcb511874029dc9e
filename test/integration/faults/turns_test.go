package faults_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gardener/gardener/pkg/utils/retry"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// maxTurns takes the place of every timeout.
const maxTurns = 30

type lifeKey struct{}

// pollByTurns replaces Gardener's retry.Until. Where the product would sleep, the stand-ins act instead, so that
// neither the calls nor their order depend on the speed of the machine.
func pollByTurns(ctx context.Context, _ time.Duration, poll retry.Func) error {
	l, ok := ctx.Value(lifeKey{}).(*life)
	if !ok {
		return errors.New("this wait has lost the context of its actuator")
	}
	for turn := 0; ; turn++ {
		done, err := poll(ctx)
		if done {
			return err
		}
		if turn == maxTurns || ctx.Err() != nil {
			return retry.NewError(context.DeadlineExceeded, err)
		}
		l.pause(ctx)
	}
}

func pollByTurnsWithTimeout(ctx context.Context, interval, _ time.Duration, poll retry.Func) error {
	return pollByTurns(ctx, interval, poll)
}

// pause is the time between two polls or attempts.
func (l *life) pause(ctx context.Context) {
	if l.tap.takeLate() {
		l.settle(ctx)
	} else {
		l.turn(ctx)
	}
}

// settle lets the stand-ins work until they have nothing left to do.
func (l *life) settle(ctx context.Context) {
	for range maxTurns {
		if !l.turn(ctx) {
			return
		}
	}
	l.report(errors.New("the other controllers never come to rest"))
}

// turn lets each stand-in take one step, and reports whether any did.
func (l *life) turn(ctx context.Context) (busy bool) {
	l.turnMutex.Lock()
	defer l.turnMutex.Unlock()
	before := l.writes.Load()
	l.metal.FinishJobs()
	for _, standIn := range l.home.standIns {
		if err := standIn.act(ctx); err != nil {
			l.report(fmt.Errorf("%T: %w", standIn, err))
		}
	}
	return l.writes.Load() != before
}

// passUntapped stands between a seed and everyone but the product.
func (l *life) passUntapped(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return l.reads.read(request, next)
	}
	l.writes.Add(1)
	return l.reads.write(request, next)
}

// standIn is one of the other controllers of a seed.
type standIn interface {
	act(context.Context) error
}

// list returns the objects of a list's kind that a client sees.
func list[Object client.Object](ctx context.Context, c client.Client, into client.ObjectList) (objects []Object, err error) {
	if err := c.List(ctx, into); err != nil {
		return nil, err
	}
	err = meta.EachListItem(into, func(item runtime.Object) error {
		objects = append(objects, item.(Object))
		return nil
	})
	return objects, err
}

// each stops at the first error.
func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

func where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func isDeleted[Object client.Object](object Object) bool {
	return object.GetDeletionTimestamp() != nil
}

// hold adds a finalizer, which an object in deletion can no longer get.
func hold(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	if isDeleted(object) || !controllerutil.AddFinalizer(object, finalizer) {
		return nil
	}
	return c.Update(ctx, object)
}

func release(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	if !controllerutil.RemoveFinalizer(object, finalizer) {
		return nil
	}
	return c.Update(ctx, object)
}

func deleteAll[Object client.Object](ctx context.Context, c client.Client, objects []Object) error {
	return each(objects, func(object Object) error {
		if isDeleted(object) {
			return nil
		}
		return client.IgnoreNotFound(c.Delete(ctx, object))
	})
}
