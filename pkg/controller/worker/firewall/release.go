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

// finalizerRelease keeps a deleted deployment or set until its Firewalls are gone. With a stale cache,
// firewall-controller-manager can make the set own an orphaned Firewall again. If the set were gone, the garbage
// collector would delete that Firewall, which frees its machine.
const finalizerRelease = metalv1alpha1.GroupName + "/release-firewalls"

// catchUpPolls is how many polls firewall-controller-manager gets to see that the deployment and the sets are deleted.
// Until it has, it replaces each set or Firewall that disappears, and allocates a server for that.
const catchUpPolls = 3

// firewallObjects are all of firewall-controller-manager's objects in a shoot's namespace.
type firewallObjects struct {
	// deployment may be nil.
	deployment *firewallv2.FirewallDeployment
	sets       []firewallv2.FirewallSet
	firewalls  []firewallv2.Firewall
}

func (f *Firewalls) readObjects(ctx context.Context) (objects *firewallObjects, err error) {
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

// owners returns the deployment, and then the sets.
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

func isBeingReleased(owner client.Object) bool {
	return controllerutil.ContainsFinalizer(owner, finalizerRelease)
}

// release removes the firewall objects while firewall-controller-manager runs, and leaves the machines allocated.
// It calls prepare after each read of the objects, before it changes any.
func (f *Firewalls) release(ctx context.Context, prepare func(context.Context, *firewallObjects) error) error {
	waited := 0
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		// firewall-controller-manager may create an object at any time, so the objects are read again after each step.
		for {
			objects, err := f.readObjects(ctx)
			if err != nil || objects.isEmpty() {
				return err
			}
			if err := prepare(ctx, objects); err != nil {
				return err
			}
			if objects.liveOwner() != nil {
				waited = 0
			} else if waited++; waited <= catchUpPolls {
				return errors.New("waiting for firewall-controller-manager to see the deletion")
			}
			if err := f.releaseNext(ctx, objects); err != nil {
				return fmt.Errorf("releasing the firewall objects: %w", err)
			}
		}
	})
}

// releaseNext takes one step. It first marks the owners as deleted, from the top down, because a live owner replaces
// what it misses. It then removes the Firewalls, and at last the owners' finalizers.
func (f *Firewalls) releaseNext(ctx context.Context, objects *firewallObjects) error {
	if owner := objects.liveOwner(); owner != nil {
		return f.deleteWithoutFreeing(ctx, owner, finalizerRelease)
	}
	if len(objects.firewalls) > 0 {
		return f.deleteWithoutFreeing(ctx, &objects.firewalls[0])
	}
	owners := objects.owners()
	return f.deleteWithoutFreeing(ctx, owners[len(owners)-1])
}

// deleteWithoutFreeing replaces an object's finalizers and deletes it. The deletion fails if firewall-controller-manager
// has put its finalizer back in between. Afterwards the API server accepts no new finalizer.
func (f *Firewalls) deleteWithoutFreeing(ctx context.Context, object client.Object, finalizers ...string) error {
	deleted := object.GetDeletionTimestamp() != nil
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	object.SetFinalizers(finalizers)
	if err := f.Seed.Patch(ctx, object, patch); err != nil || deleted {
		return client.IgnoreNotFound(err)
	}
	propagation := metav1.DeletePropagationBackground
	// Firewalls are orphaned, since their set still finds them by their labels. A deployment would replace an orphaned set.
	if _, isSet := object.(*firewallv2.FirewallSet); isSet {
		propagation = metav1.DeletePropagationOrphan
	}
	return client.IgnoreNotFound(f.Seed.Delete(ctx, object, client.PropagationPolicy(propagation), client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}))
}

// releaseOrphans finishes a release that was interrupted, and releases sets that have lost their deployment. While
// such a set owns a Firewall, no new set can adopt it.
func (f *Firewalls) releaseOrphans(ctx context.Context) error {
	objects, err := f.readObjects(ctx)
	if err != nil || len(objects.owners()) == 0 || (objects.deployment != nil && !isBeingReleased(objects.deployment)) {
		return err
	}
	return f.release(ctx, func(context.Context, *firewallObjects) error { return nil })
}
