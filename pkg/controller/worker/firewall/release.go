package firewall

import (
	"context"
	"errors"
	"fmt"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// finalizerHold keeps a deleted deployment or set until its Firewalls are gone. A manager with a stale cache can adopt
// an orphan again, and the garbage collector would then delete it for its missing owner, which frees the machine.
const finalizerHold = metalv1alpha1.GroupName + "/release-firewalls"

// catchUpPolls is how long the manager gets to see that the owners are deleted. While it takes one for alive, it replaces
// each dependent that it misses, and allocates a server for that.
const catchUpPolls = 3

// firewallObjects are those of one shoot.
type firewallObjects struct {
	// deployment may be nil.
	deployment *firewallv2.FirewallDeployment
	sets       []firewallv2.FirewallSet
	firewalls  []firewallv2.Firewall
}

func (f *Firewalls) firewallObjects(ctx context.Context) (objects *firewallObjects, err error) {
	objects = &firewallObjects{}
	if objects.deployment, err = firewall.Get(ctx, f.Live, f.Worker.Namespace); err != nil {
		return nil, err
	}
	if objects.sets, err = firewall.ListSets(ctx, f.Live, f.Worker.Namespace); err != nil {
		return nil, err
	}
	objects.firewalls, err = firewall.List(ctx, f.Live, f.Worker.Namespace)
	return objects, err
}

// owners lists the deployment first.
func (o *firewallObjects) owners() (owners []client.Object) {
	if o.deployment != nil {
		owners = append(owners, o.deployment)
	}
	for i := range o.sets {
		owners = append(owners, &o.sets[i])
	}
	return owners
}

// liveOwner returns the topmost owner that is not deleted, or nil.
func (o *firewallObjects) liveOwner() client.Object {
	for _, owner := range o.owners() {
		if owner.GetDeletionTimestamp() == nil {
			return owner
		}
	}
	return nil
}

func (o *firewallObjects) isEmpty() bool {
	return len(o.owners())+len(o.firewalls) == 0
}

func isHeld(owner client.Object) bool {
	return controllerutil.ContainsFinalizer(owner, finalizerHold)
}

// releaseFirewalls removes the firewall objects and leaves the machines allocated, while the manager runs.
// prepare sees each reading of the objects before any of them is touched.
func (f *Firewalls) releaseFirewalls(ctx context.Context, prepare func(context.Context, *firewallObjects) error) error {
	waited := 0
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		// The manager may have added one meanwhile, so each step is followed by a new look.
		for {
			objects, err := f.firewallObjects(ctx)
			if err != nil || objects.isEmpty() {
				return err
			}
			if err := prepare(ctx, objects); err != nil {
				return err
			}
			if objects.liveOwner() != nil {
				waited = 0
			} else if waited++; waited <= catchUpPolls {
				return errors.New("waiting for the firewall's manager to see the deletion")
			}
			if err := f.releaseNext(ctx, objects); err != nil {
				return fmt.Errorf("releasing the firewall objects: %w", err)
			}
		}
	})
}

// releaseNext works from the top down, since each owner would replace what it misses, and then lets the owners go.
func (f *Firewalls) releaseNext(ctx context.Context, objects *firewallObjects) error {
	if owner := objects.liveOwner(); owner != nil {
		return f.deleteUnmanaged(ctx, owner, finalizerHold)
	}
	if len(objects.firewalls) > 0 {
		return f.deleteUnmanaged(ctx, &objects.firewalls[0])
	}
	owners := objects.owners()
	return f.deleteUnmanaged(ctx, owners[len(owners)-1])
}

// deleteUnmanaged replaces an object's finalizers and deletes it, unless the manager has put its own back in between.
// No finalizer can be added after that.
func (f *Firewalls) deleteUnmanaged(ctx context.Context, object client.Object, hold ...string) error {
	deleted := object.GetDeletionTimestamp() != nil
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	object.SetFinalizers(hold)
	if err := f.Seed.Patch(ctx, object, patch); err != nil || deleted {
		return client.IgnoreNotFound(err)
	}
	propagation := metav1.DeletePropagationBackground
	// A set knows its orphans by their labels. A deployment does not, and would replace them.
	if _, isSet := object.(*firewallv2.FirewallSet); isSet {
		propagation = metav1.DeletePropagationOrphan
	}
	return client.IgnoreNotFound(f.Seed.Delete(ctx, object, client.PropagationPolicy(propagation), client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}))
}

// releaseStrays clears away an unfinished release, and sets that have lost their deployment. No new set could adopt
// their Firewalls.
func (f *Firewalls) releaseStrays(ctx context.Context) error {
	objects, err := f.firewallObjects(ctx)
	if err != nil || len(objects.owners()) == 0 || (objects.deployment != nil && !isHeld(objects.deployment)) {
		return err
	}
	return f.releaseFirewalls(ctx, func(context.Context, *firewallObjects) error { return nil })
}
