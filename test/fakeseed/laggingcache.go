package fakeseed

import (
	"errors"
	"fmt"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

const lagTurns = 2

// laggingCache holds the firewall objects of the last turns. The real firewall-controller-manager watches each kind
// separately, so it may see an outdated owner together with current dependents.
type laggingCache []firewallObjects

// check fails if such an outdated view would make it allocate a server for an owner that is already deleted.
func (c *laggingCache) check(now firewallObjects) error {
	earlier := *c
	*c = append(slices.Clone(earlier[max(0, len(earlier)+1-lagTurns):]), now)
	return lists.Each(earlier, func(then firewallObjects) error {
		return errors.Join(
			lists.Each(deletedSince(then.deployments, now.deployments), func(deployment *firewallv2.FirewallDeployment) error {
				return checkNoneLost(deployment, ownedBy(deployment, then.sets), ownedBy(deployment, now.sets))
			}),
			lists.Each(deletedSince(then.sets, now.sets), func(set *firewallv2.FirewallSet) error {
				// A set adopts orphans.
				return checkNoneLost(set, ownedBy(set, then.firewalls), now.firewalls)
			}),
		)
	})
}

func deletedSince[Object client.Object](then, now []Object) []Object {
	return lists.Where(then, func(object Object) bool { return !isDeleted(object) && !includes(lists.Where(now, isLive), object) })
}

func isLive[Object client.Object](object Object) bool {
	return !isDeleted(object)
}

func includes[Object client.Object](objects []Object, wanted Object) bool {
	return slices.ContainsFunc(objects, func(object Object) bool { return object.GetUID() == wanted.GetUID() })
}

func checkNoneLost[Object client.Object](owner client.Object, then, now []Object) error {
	return lists.Each(lists.Where(then, isLive), func(dependent Object) error {
		if includes(now, dependent) {
			return nil
		}
		return fmt.Errorf("with a lagging cache, the deleted %s would replace %s", owner.GetName(), dependent.GetName())
	})
}
