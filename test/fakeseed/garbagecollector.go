package fakeseed

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

// collectFirewallGarbage fakes Kubernetes' garbage collector for the firewall objects, where a wrong deletion frees a
// server. It reads the objects again only if those that were read earlier in the turn give it work.
func collectFirewallGarbage(ctx context.Context, c client.Client, seen firewallObjects) error {
	objects := seen.flat()
	if !slices.ContainsFunc(objects, func(object client.Object) bool { return orphansDependents(object) || lostOwner(object, objects) }) {
		return nil
	}
	all, err := listFirewallObjects(ctx, c)
	if err != nil {
		return err
	}
	objects = all.flat()
	return errors.Join(
		lists.Each(lists.Where(objects, orphansDependents), func(owner client.Object) error {
			return errors.Join(lists.Each(ownedBy(owner, objects), func(dependent client.Object) error {
				dependent.SetOwnerReferences(nil)
				return c.Update(ctx, dependent)
			}), removeFinalizer(ctx, c, owner, metav1.FinalizerOrphanDependents))
		}),
		deleteAll(ctx, c, lists.Where(objects, func(object client.Object) bool { return lostOwner(object, objects) })),
	)
}

func orphansDependents(object client.Object) bool {
	return isDeleted(object) && controllerutil.ContainsFinalizer(object, metav1.FinalizerOrphanDependents)
}

func lostOwner(object client.Object, all []client.Object) bool {
	return metav1.GetControllerOf(object) != nil && !slices.ContainsFunc(all, func(owner client.Object) bool { return metav1.IsControlledBy(object, owner) })
}

// flat lists owners before their dependents.
func (o firewallObjects) flat() (objects []client.Object) {
	for _, deployment := range o.deployments {
		objects = append(objects, deployment)
	}
	for _, set := range o.sets {
		objects = append(objects, set)
	}
	for _, fw := range o.firewalls {
		objects = append(objects, fw)
	}
	return objects
}
