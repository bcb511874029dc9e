// Package teardown frees what metal-api holds for a shoot that is being deleted, or that is gone. Each step can be repeated.
package teardown

import (
	"context"
	"errors"
	"fmt"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/ipuse"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// ErrWaiting is part of an error that time may mend, since metal-api releases a machine's IPs some time after the machine.
var ErrWaiting = errors.New("waiting for their release")

// Teardown acts for one shoot.
type Teardown struct {
	ipuse.Releaser

	// Approve, if set, is given what each search has found, before any of it is changed. An error ends the teardown.
	Approve func(found metal.Holdings) error
}

// FreeWorkers frees every worker that a machine driver allocated for the shoot with that namespace.
func (t Teardown) FreeWorkers(ctx context.Context, namespace string) error {
	workers, err := t.API.Workers(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	if err := t.approve(metal.Holdings{Workers: workers}); err != nil {
		return err
	}
	for _, worker := range workers {
		if worker.IsAllocatedFor(namespace) {
			if err := surplus.Free(ctx, t.API, t.Owner, t.Events, worker.ID, worker.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// FreeServers frees the workers, and then the firewalls. machine-controller-manager and firewall-controller-manager must be
// gone, or they would allocate others.
func (t Teardown) FreeServers(ctx context.Context, namespace string) error {
	if err := t.FreeWorkers(ctx, namespace); err != nil {
		return err
	}
	firewalls, err := t.API.Firewalls(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	if err := t.approve(metal.Holdings{Firewalls: firewalls}); err != nil {
		return err
	}
	for _, firewall := range firewalls {
		freed, err := t.API.FreeFirewall(ctx, t.Owner, firewall.ID, firewall.Name)
		if err != nil {
			return fmt.Errorf("freeing firewall %s: %w", firewall.ID, err)
		}
		if freed {
			t.Events.Record(events.FirewallDeleted, firewall.ID, "Freed machine %s, which was allocated as firewall %s and had no Firewall", firewall.ID, firewall.Name)
		}
	}
	return nil
}

// ReleaseAddresses gives up the IPs and the node network, unless a server is left. It succeeds only when nothing has the
// shoot's tags any more.
func (t Teardown) ReleaseAddresses(ctx context.Context) error {
	for _, step := range []func(context.Context) error{t.checkNoServerIsLeft, t.releaseIPs, t.freeNodeNetworks, t.checkNoAddressIsLeft, t.checkNoServerIsLeft} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t Teardown) approve(found metal.Holdings) error {
	if t.Approve == nil {
		return nil
	}
	return t.Approve(found)
}

func (t Teardown) checkNoServerIsLeft(ctx context.Context) error {
	workers, err := t.API.Workers(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	firewalls, err := t.API.Firewalls(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	return ServersLeft(t.Owner, append(workers, firewalls...))
}

// ServersLeft returns the error for servers that have the owner's tag and are not freed, or nil if there are none.
func ServersLeft(owner metal.Owner, servers []metal.Machine) error {
	var left []string
	for _, server := range servers {
		left = append(left, fmt.Sprintf("%s (%s)", server.ID, server.Name))
	}
	if len(left) == 0 {
		return nil
	}
	// Gardener retries both codes, and accepts a force deletion only with the second.
	return v1beta1helper.NewErrorWithCodes(fmt.Errorf("%d server(s) still have the tag %s: %s. A server that was not allocated for this shoot is never freed: "+
		"remove its tag in metal-api, or free it with `metalctl machine delete`, which wipes its disks", len(left), owner.Tag(), excerpt.List(left, ", ")),
		gardencorev1beta1.ErrorRetryableInfraDependencies, gardencorev1beta1.ErrorCleanupClusterResources)
}
