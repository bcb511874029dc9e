// Package hardware stands in for the data centre. It stocks the metal-api simulator, and does what allocated
// machines do: firewalls report to their monitors, and workers become Nodes.
package hardware

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
	metalnet "github.com/metal-stack/metal-lib/pkg/net"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Options names one shoot's machines and what they can reach.
type Options struct {
	Metal *metalsim.Simulator
	// ClusterID is the Shoot's UID, which its machines carry as a tag.
	ClusterID string
	// Shoot returns where Nodes register, or nil while that API server is down.
	Shoot func() client.Client
	// KubeletVersion returns the Kubernetes version of a pool.
	KubeletVersion func(pool string) string
	// InPlaceImageVersion returns the image version of a pool that updates in place, and nothing for any other.
	InPlaceImageVersion func(pool string) string
	// Resolve returns the loopback address and port behind a DNS name, or nothing if a firewall cannot resolve it.
	Resolve func(host string) string
	Log     *slog.Logger
}

// rack is the state of one shoot's machines, by allocation: a machine's own ID passes to its next owner.
type rack struct {
	Options
	firewalls map[string]*firewallController
	joined    map[string]bool
	// unreachable holds the workers whose Nodes are marked as such.
	unreachable map[string]bool
}

func newRack(options Options) *rack {
	return &rack{Options: options, firewalls: map[string]*firewallController{}, joined: map[string]bool{}, unreachable: map[string]bool{}}
}

// Start runs a shoot's machines until the returned function is called.
func Start(options Options) (stop func()) {
	r := newRack(options)
	return steps.Background(func(ctx context.Context) { steps.Loop(ctx, options.Log, r.sync) })
}

func (r *rack) sync(ctx context.Context) error {
	var firewalls, workers []*models.V1MachineResponse
	for _, machine := range r.Metal.Machines() {
		switch {
		case !slices.Contains(machine.Tags, tag.ClusterID+"="+r.ClusterID) || !hasBooted(machine) && !isRestarting(machine):
		case *machine.Allocation.Role == models.V1MachineAllocationRoleFirewall:
			firewalls = append(firewalls, machine)
		default:
			workers = append(workers, machine)
		}
	}

	var errs []error
	forwarded, hasDeadFirewall := map[string]bool{}, false
	for _, machine := range firewalls {
		if !isAlive(machine) {
			hasDeadFirewall = true
			continue
		}
		allocation := *machine.Allocation.Allocationuuid
		if r.firewalls[allocation] == nil {
			r.firewalls[allocation] = &firewallController{machine: machine, resolve: r.Resolve}
		}
		controller := r.firewalls[allocation]
		if err := controller.sync(ctx); err != nil {
			errs = append(errs, fmt.Errorf("firewall %s: %w", *machine.Allocation.Name, err))
		}
		if controller.forwards {
			forwarded[*primaryNetwork(machine).Networkid] = true
		}
	}

	for _, machine := range workers {
		// A node reaches its API server only through a working firewall.
		connected := forwarded[*primaryNetwork(machine).Networkid]
		switch allocation := *machine.Allocation.Allocationuuid; {
		case !isAlive(machine) || !connected && hasDeadFirewall:
			errs = append(errs, r.setUnreachable(ctx, machine, true))
		case !connected:
			// The gap between two firewalls is shorter here than the time after which a Node turns unready.
		case r.joined[allocation]:
			errs = append(errs, r.setUnreachable(ctx, machine, false), r.updateInPlace(ctx, machine))
		default:
			err := r.join(ctx, machine)
			r.joined[allocation], errs = err == nil, append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func hasBooted(machine *models.V1MachineResponse) bool {
	events := machine.Events.Log
	return len(events) > 0 && *events[0].Event == metalsim.EventPhonedHome
}

func isRestarting(machine *models.V1MachineResponse) bool {
	events := machine.Events.Log
	return len(events) > 0 && *events[0].Event == metalsim.EventPlannedReboot
}

func isAlive(machine *models.V1MachineResponse) bool {
	return !isRestarting(machine) && *machine.Liveliness == string(metalsim.Alive)
}

// primaryNetwork returns the node network, of which metal-api gives every machine exactly one.
func primaryNetwork(machine *models.V1MachineResponse) *models.V1MachineNetwork {
	networks := machine.Allocation.Networks
	return networks[slices.IndexFunc(networks, func(network *models.V1MachineNetwork) bool {
		return *network.Networktype == metalnet.PrivatePrimaryUnshared || *network.Networktype == metalnet.PrivatePrimaryShared
	})]
}
