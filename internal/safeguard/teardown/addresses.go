package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// maxListedIPs bounds the error about a network that is still in use.
const maxListedIPs = 5

// releaseIPs ends every use of an IP by the shoot: its Services' and its egress claims.
func (t Teardown) releaseIPs(ctx context.Context) error {
	ips, err := t.API.OwnedIPs(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's IPs: %w", err)
	}
	if err := t.approve(metal.Holdings{IPs: ips}); err != nil {
		return err
	}
	for _, ip := range ips {
		if err := t.Release(ctx, ip.Address, t.Owner.Owns); err != nil {
			return err
		}
	}
	return nil
}

// freeNodeNetworks frees the networks with the shoot's label. One that the user brought does not have it.
func (t Teardown) freeNodeNetworks(ctx context.Context) error {
	networks, err := t.API.OwnedNetworks(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the node network: %w", err)
	}
	for _, network := range networks {
		if err := t.approve(metal.Holdings{Networks: []metal.Network{network}}); err != nil {
			return err
		}
		remaining, err := t.API.FreeNetwork(ctx, network.ID)
		if err != nil {
			return fmt.Errorf("freeing node network %s: %w", network.ID, err)
		}
		if len(remaining) > 0 {
			return stillInUse(network, remaining)
		}
		t.Log.Info("Freed node network", "networkID", network.ID)
		t.Events.Record(events.NodeNetworkFreed, network.ID, "Freed node network %s", network.ID)
	}
	return nil
}

// stillInUse is retried while only ephemeral IPs remain.
func stillInUse(network metal.Network, ips []metal.IP) error {
	var listed []string
	for _, ip := range ips[:min(len(ips), maxListedIPs)] {
		if machineID, ok := ip.MachineID(); ok {
			listed = append(listed, fmt.Sprintf("%s of machine %s", ip.Address, machineID))
		} else {
			listed = append(listed, ip.Address.String())
		}
	}
	code, advice := gardencorev1beta1.ErrorRetryableInfraDependencies, ErrWaiting
	if slices.ContainsFunc(ips, func(ip metal.IP) bool { return !ip.Ephemeral }) {
		code, advice = gardencorev1beta1.ErrorInfraDependencies, errors.New("the shoot never frees static IPs, so free them and retry")
	}
	return errorcode.Errorf(code, "node network %s still has %d IP(s), such as %s; %w", network.ID, len(ips), strings.Join(listed, ", "), advice)
}

// checkNoAddressIsLeft searches a second time, since metal-api can answer a search with an empty list by mistake.
func (t Teardown) checkNoAddressIsLeft(ctx context.Context) error {
	ips, err := t.API.OwnedIPs(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's IPs: %w", err)
	}
	networks, err := t.API.OwnedNetworks(ctx, t.Owner)
	if err != nil {
		return fmt.Errorf("searching for the node network: %w", err)
	}
	if len(ips)+len(networks) == 0 {
		return nil
	}
	return errorcode.Errorf(gardencorev1beta1.ErrorRetryableInfraDependencies, "metal-api still has %d IP(s) and %d network(s) of the shoot; %w", len(ips), len(networks), ErrWaiting)
}
