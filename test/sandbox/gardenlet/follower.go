package gardenlet

import (
	"context"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/garden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// FollowerOptions connects a seed to a garden.
type FollowerOptions struct {
	Garden *garden.Garden
	Seed   *seed.Seed
	Metal  *metalsim.Simulator
	// Stock gives the simulator what a new or edited shoot needs.
	Stock func(*manifests.Manifests) error
	// Shoots is told how to stop each shoot's control plane, which outlives the Follower.
	Shoots *steps.Cleanup
}

// Follower runs the flows for the Shoots that a garden has bound to a seed, each Shoot in a goroutine of its own.
type Follower struct {
	options FollowerOptions
	stop    func()

	mutex       sync.Mutex
	reconcilers map[types.UID]*shootReconciler
}

// Follow starts a Follower.
func Follow(options FollowerOptions) *Follower {
	f := &Follower{options: options, reconcilers: map[types.UID]*shootReconciler{}}
	f.stop = steps.Background(func(ctx context.Context) {
		var running sync.WaitGroup
		steps.Loop(ctx, options.Seed.Options.Log, func(ctx context.Context) error { return f.sync(ctx, &running) })
		running.Wait()
	})
	return f
}

// Stop breaks off the running flows, and deletes nothing.
func (f *Follower) Stop() {
	f.stop()
}

// Shoot returns the seed's side of a Shoot in the garden, or nil if it has none. Only the Follower may run its flows.
func (f *Follower) Shoot(uid types.UID) *Shoot {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if r := f.reconcilers[uid]; r != nil {
		return r.shoot.Load()
	}
	return nil
}

func (f *Follower) sync(ctx context.Context, running *sync.WaitGroup) error {
	shoots := &gardencorev1beta1.ShootList{}
	if err := f.options.Garden.Cache.List(ctx, shoots); err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()

	present := sets.New[types.UID]()
	for _, shoot := range shoots.Items {
		present.Insert(shoot.UID)
		if f.reconcilers[shoot.UID] != nil || ptr.Deref(shoot.Spec.SeedName, "") != f.options.Seed.Options.Name {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		r := &shootReconciler{FollowerOptions: f.options, key: client.ObjectKeyFromObject(&shoot), uid: shoot.UID, cancel: cancel}
		f.reconcilers[shoot.UID] = r
		running.Go(func() { steps.Loop(ctx, f.options.Seed.Options.Log.With("shoot", r.key), r.sync) })
	}
	for uid, r := range f.reconcilers {
		if !present.Has(uid) {
			r.cancel()
			delete(f.reconcilers, uid)
		}
	}
	return nil
}
