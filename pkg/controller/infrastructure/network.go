package infrastructure

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// ensureNodeNetwork returns the node CIDR. It allocates only for a shoot that never had one.
func (o *operation) ensureNodeNetwork(ctx context.Context, recorded *string) (netip.Prefix, error) {
	given, err := o.shoot.GivenNodeCIDR()
	if err != nil {
		return netip.Prefix{}, err
	}
	if given.IsValid() {
		_, err := o.API.NodeNetwork(ctx, o.Owner, given)
		return given, err
	}

	networks, err := o.API.OwnedNetworks(ctx, o.Owner)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("searching for the node network: %w", err)
	}
	if cidr := ptr.Deref(recorded, ""); cidr != "" {
		return o.recordedPrefix(networks, cidr)
	}
	if len(networks) == 0 {
		network, err := o.API.AllocateNodeNetwork(ctx, o.Owner, o.shoot.Name)
		if err != nil {
			return netip.Prefix{}, fmt.Errorf("allocating the node network in partition %s: %w", o.Owner.PartitionID, err)
		}
		o.Log.Info("Allocated node network", "networkID", network.ID, "prefixes", network.Prefixes)
		o.Events.Record(events.NodeNetworkAllocated, network.ID, "Allocated node network %s with the prefixes %s", network.ID, network.Prefixes)
		networks = append(networks, network)
	} else {
		o.Events.Record(events.NodeNetworkFound, networks[0].ID, "Found node network %s with the prefixes %s, which an earlier attempt allocated", networks[0].ID, networks[0].Prefixes)
	}
	cidr, ok := networks[0].IPv4Prefix()
	if !ok {
		return netip.Prefix{}, errorcode.Configurationf("node network %s has no IPv4 prefix", networks[0].ID)
	}
	return cidr, nil
}

// acceptedNodeCIDRs returns the node CIDRs that earlier reconciles have reported. It also reads the Shoot's status, because a
// restored Infrastructure has none. A copied manifest cannot forge that status: the API server drops it on creation.
func acceptedNodeCIDRs(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) []string {
	reported := ptr.Deref(cluster.Shoot.Status.Networking, gardencorev1beta1.NetworkingStatus{})
	return slices.Concat(listOf(infrastructure.Status.NodesCIDR), reported.Nodes)
}

func checkNewNodeNetwork(ctx context.Context, api *metal.Client, owner metal.Owner, cidr netip.Prefix) error {
	network, err := api.NodeNetwork(ctx, owner, cidr)
	if err != nil {
		return err
	}
	firewalls, err := api.FirewallsOfNetwork(ctx, owner, network.ID)
	if err != nil {
		return fmt.Errorf("searching for the node network's firewalls: %w", err)
	}
	return owner.CheckNewNodeNetwork(network, firewalls)
}

// recordedPrefix never falls back to another network: the shoot's components already work with this CIDR.
func (o *operation) recordedPrefix(networks []metal.Network, recorded string) (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(recorded)
	if err != nil || !slices.ContainsFunc(networks, func(network metal.Network) bool { return slices.Contains(network.Prefixes, cidr) }) {
		return netip.Prefix{}, errorcode.Configurationf(
			"the node network %s, labelled %s, is missing from project %s, and is not allocated again", recorded, o.Owner.Tag(), o.Owner.ProjectID)
	}
	return cidr, nil
}
