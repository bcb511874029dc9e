package hardware

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// stockNetworks adds the partition and the networks. Those whose addresses the Shoot dictates come first, so that the
// simulator picks the others' around them.
func stockNetworks(metal *metalsim.Simulator, infrastructure *metalv1alpha1.InfrastructureConfig, nodeCIDR *string) error {
	if err := stockEgressIPs(metal, infrastructure); err != nil {
		return err
	}
	if err := metal.AddPartition(metalsim.Partition{ID: infrastructure.PartitionID}); err != nil {
		return err
	}

	if nodeCIDR != nil && !slices.ContainsFunc(metal.PrivateNetworks(), func(network *models.V1NetworkResponse) bool {
		return slices.Contains(network.Prefixes, *nodeCIDR)
	}) {
		if err := metal.AddNetwork(metalsim.Network{
			ID:          fmt.Sprintf("own-nodes-%d", len(metal.Networks())),
			PartitionID: infrastructure.PartitionID,
			ProjectID:   infrastructure.ProjectID,
			Prefixes:    []string{*nodeCIDR},
			Private:     true,
		}); err != nil {
			return fmt.Errorf("the Shoot's spec.networking.nodes: %w", err)
		}
	}

	for i, id := range infrastructure.Firewall.Networks {
		network := metalsim.Network{ID: id}
		if strings.Contains(id, "storage") {
			// Only its name tells that a network leads to the partition's storage.
			network.PartitionID, network.Labels = infrastructure.PartitionID, map[string]string{tag.NetworkPartitionStorage: ""}
		} else if i == 0 {
			// The files do not say which network leads to the internet. Users list that one first.
			network.NAT, network.DestinationPrefixes = true, []string{"0.0.0.0/0"}
			network.Labels = map[string]string{tag.NetworkDefault: "", tag.NetworkDefaultExternal: ""}
		}
		if err := metal.AddNetwork(network); err != nil {
			return err
		}
	}
	return nil
}

// stockEgressIPs allocates the egress IPs as static IPs of the project, as their owner has done in the real metal-api.
func stockEgressIPs(metal *metalsim.Simulator, infrastructure *metalv1alpha1.InfrastructureConfig) error {
	networkOf := map[netip.Addr]string{}
	var addresses []netip.Addr
	for _, rule := range infrastructure.Firewall.EgressRules {
		for _, text := range rule.IPs {
			address, err := netip.ParseAddr(text)
			if err != nil {
				return fmt.Errorf("the Shoot's firewall.egressRules: %w", err)
			}
			networkOf[address], addresses = rule.NetworkID, append(addresses, address)
		}
	}

	for _, address := range addresses {
		if slices.ContainsFunc(metal.IPs(), func(known *models.V1IPResponse) bool { return *known.Ipaddress == address.String() }) {
			continue
		}
		if err := coverAddress(metal, address, networkOf); err != nil {
			return fmt.Errorf("egress IP %s: %w", address, err)
		}
		request := &models.V1IPAllocateRequest{
			Name:      "egress",
			Networkid: new(networkOf[address]),
			Projectid: &infrastructure.ProjectID,
			Type:      new(models.V1IPAllocateRequestTypeStatic),
		}
		if _, err := metal.Client().IP().AllocateSpecificIP(ip.NewAllocateSpecificIPParams().WithIP(address.String()).WithBody(request), nil); err != nil {
			return fmt.Errorf("egress IP %s: %w", address, err)
		}
	}
	return nil
}

// coverAddress ensures that the address's network exists and has a prefix that holds the address.
func coverAddress(metal *metalsim.Simulator, address netip.Addr, networkOf map[netip.Addr]string) error {
	var prefixes []string
	for _, network := range metal.Networks() {
		if *network.ID == networkOf[address] {
			prefixes = network.Prefixes
		}
	}
	if slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }) {
		return nil
	}
	return metal.AddNetwork(metalsim.Network{ID: networkOf[address], Prefixes: append(prefixes, blockAround(address, networkOf).String())})
}

// blockAround returns a block in which the network's addresses are ordinary hosts, and that holds no address of
// another network. It prefers 256 addresses.
func blockAround(address netip.Addr, networkOf map[netip.Addr]string) netip.Prefix {
	suits := func(block netip.Prefix) bool {
		for other, network := range networkOf {
			reserved := other == block.Addr() || !block.Contains(other.Next())
			if block.Contains(other) && (reserved || network != networkOf[address]) {
				return false
			}
		}
		return true
	}
	candidate := func(hostBits int) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()-hostBits).Masked() }

	for _, hostBits := range []int{8, 7, 6, 5, 4, 3, 9, 10, 11, 12} {
		if block := candidate(hostBits); suits(block) {
			return block
		}
	}
	return candidate(8) // The simulator will say what is wrong with it.
}
