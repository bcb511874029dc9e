package e2e_test

import (
	"context"
	"encoding/json"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const theFirewall = ""

// snapshot is what the pools and the firewall are at one time, by the pool's name or theFirewall.
type snapshot struct {
	servers map[string][]*models.V1MachineResponse
	classes map[string]string
	// settings is the specs that machine-controller-manager or firewall-controller-manager acts on.
	settings map[string]string
}

func ownerOf(tags []string) string {
	return tag.NewTagMap(tags)[v1beta1constants.LabelWorkerPool]
}

func (s *testShoot) snapshot(ctx context.Context) snapshot {
	now := snapshot{servers: map[string][]*models.V1MachineResponse{}, classes: map[string]string{}, settings: map[string]string{}}
	for _, server := range slices.Concat(s.machines("machine"), s.machines("firewall")) {
		now.servers[ownerOf(server.Tags)] = append(now.servers[ownerOf(server.Tags)], server)
	}
	for _, deployment := range list(ctx, s.sandbox.Seed, &machinev1alpha1.MachineDeploymentList{}, client.InNamespace(s.Namespace)).Items {
		pool, class := deployment.Labels[v1beta1constants.LabelWorkerPool], deployment.Spec.Template.Spec.Class.Name
		now.classes[pool] = class
		now.settings[pool] = string(fixture.Raw(deployment.Spec).Raw) + string(inSeed[machinev1alpha1.MachineClass](ctx, s, class).ProviderSpec.Raw)
	}
	now.settings[theFirewall] = string(fixture.Raw(inSeed[firewallv2.FirewallDeployment](ctx, s, "shoot-firewall").Spec).Raw)
	return now
}

// outcome is what has really happened to a pool or the firewall, for comparison with a prediction.
type outcome struct {
	Effect                        impact.Effect
	Replaced, Freed, Added, Spare impact.Count
	Offline                       bool
}

// outcomes reads what has happened from two snapshots and from metal-api's calls between them.
func outcomes(before, after snapshot, calls []metalsim.Call) map[string]outcome {
	exactly := func(n int) impact.Count { return impact.Count{Min: n, Max: n} }
	all := map[string]outcome{}
	for name := range sets.KeySet(before.settings).Union(sets.KeySet(after.settings)) {
		old, current := allocationIDs(before.servers[name]), allocationIDs(after.servers[name])
		gone, come := old.Difference(current).Len(), current.Difference(old).Len()
		replaced := min(gone, come)
		spare, fewest := replay(name, before.servers[name], calls)
		o := outcome{Replaced: exactly(replaced), Freed: exactly(gone - replaced), Added: exactly(come - replaced), Spare: exactly(spare), Offline: name == theFirewall && old.Len() > 0 && fewest == 0}
		switch {
		case before.settings[name] == "":
			o.Effect = impact.Create
		case replaced > 0:
			o.Effect = impact.Replace
		case gone > 0:
			o.Effect = impact.Free
		case before.classes[name] != after.classes[name]:
			o.Effect = impact.InPlace
		case before.settings[name] != after.settings[name]:
			o.Effect = impact.Live
		default:
			o.Effect = impact.None
		}
		all[name] = o
	}
	return all
}

func allocationIDs(servers []*models.V1MachineResponse) sets.Set[string] {
	ids := sets.New[string]()
	for _, server := range servers {
		ids.Insert(*server.Allocation.Allocationuuid)
	}
	return ids
}

// replay returns the most servers of one size that an owner held beyond those that it began with, and the fewest in all.
func replay(owner string, servers []*models.V1MachineResponse, calls []metalsim.Call) (spare, fewest int) {
	sizes, surplus, held := map[string]string{}, map[string]int{}, len(servers)
	for _, server := range servers {
		sizes[*server.ID] = *server.Size.ID
	}
	fewest = held
	for _, call := range calls {
		switch size, isOwn := sizes[call.ID]; {
		case call.Status/100 != 2:
		case call.Operation == metalsim.FreeMachine && isOwn:
			delete(sizes, call.ID)
			surplus[size]--
			held--
			fewest = min(fewest, held)
		case isAllocation(call):
			if request := requestOf(call); ownerOf(request.Tags) == owner {
				surplus[*request.Sizeid]++
				held++
				spare = max(spare, surplus[*request.Sizeid])
			}
		}
	}
	return spare, fewest
}

func isAllocation(call metalsim.Call) bool {
	return call.Status/100 == 2 && (call.Operation == metalsim.AllocateMachine || call.Operation == metalsim.AllocateFirewall)
}

func requestOf(allocation metalsim.Call) (request models.V1MachineAllocateRequest) {
	Expect(json.Unmarshal(allocation.RequestBody, &request)).To(Succeed())
	return request
}

// allocations counts the allocations that metal-api has made, whether or not the reply arrived.
func allocations(calls []metalsim.Call, operation metalsim.Operation) int {
	return len(lists.Where(calls, func(call metalsim.Call) bool { return call.Operation == operation && isAllocation(call) }))
}
