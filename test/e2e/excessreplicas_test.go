package e2e_test

import (
	"cmp"
	"context"
	"slices"
	"strings"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// excessReplicas returns the calls since ResetCalls, and a test for those that allocated an excess replica. A MachineSet
// or FirewallSet that scales up may read a stale cache, create one replica too many, and delete it again. A leaked
// server, a second one for the same replica, and those of a needless roll are not excess replicas.
func (s *testShoot) excessReplicas(ctx context.Context) (calls []metalsim.Call, isExcess func(metalsim.Call) bool) {
	setOf := func(request models.V1MachineAllocateRequest) string {
		return cmp.Or(tag.NewTagMap(request.Tags)[firewallv2.FirewallControllerSetAnnotation], request.Name[:max(0, strings.LastIndex(request.Name, "-"))])
	}
	calls = s.sandbox.Metal.Calls()
	held, scaledUp := sets.New[string](), sets.New[string]()
	for _, server := range slices.Concat(s.machines("machine"), s.machines("firewall")) {
		held.Insert(*server.Allocation.Name)
	}
	for _, call := range calls {
		if isAllocation(call) && held.Has(requestOf(call).Name) {
			scaledUp.Insert(setOf(requestOf(call)))
		}
	}
	// An update in place moves a Machine to another set, and keeps its name.
	for _, machine := range s.machineObjects(ctx) {
		if set := metav1.GetControllerOf(&machine); set != nil && !strings.HasPrefix(machine.Name, set.Name) {
			scaledUp.Insert(set.Name)
		}
	}
	return calls, func(call metalsim.Call) bool {
		return isAllocation(call) && !held.Has(requestOf(call).Name) && scaledUp.Has(setOf(requestOf(call)))
	}
}

// callsWithoutExcessReplicas leaves out their allocations. It keeps every FreeMachine, since no call says which server an allocation got.
func (s *testShoot) callsWithoutExcessReplicas(ctx context.Context) []metalsim.Call {
	return slices.DeleteFunc(s.excessReplicas(ctx))
}

// changesWithoutExcessReplicas leaves out their allocations, and for each the next FreeMachine that succeeded.
func (s *testShoot) changesWithoutExcessReplicas(ctx context.Context) []metalsim.Operation {
	calls, isExcess := s.excessReplicas(ctx)
	var kept []metalsim.Call
	unfreed := 0
	for _, call := range calls {
		switch {
		case isExcess(call):
			unfreed++
		case unfreed > 0 && call.Operation == metalsim.FreeMachine && call.Status/100 == 2:
			unfreed--
		default:
			kept = append(kept, call)
		}
	}
	return changesIn(kept)
}
