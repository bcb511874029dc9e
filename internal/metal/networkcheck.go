package metal

import (
	"slices"
	"strings"

	"github.com/metal-stack/metal-lib/pkg/tag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

const otherNetworkAdvice = "remove the field to have a network allocated, or name an unused IPv4 network"

// CheckNewNodeNetwork fails if a cluster must not move into the network that the firewalls serve. A network that has
// the cluster's own label or firewall passes: the cluster is in it already.
func (c Owner) CheckNewNodeNetwork(network Network, firewalls []Machine) error {
	owner := network.Labels[tag.ClusterID]
	if owner == c.ID || slices.ContainsFunc(firewalls, func(m Machine) bool { return m.serves(c, roleFirewall) }) {
		return nil
	}
	if owner != "" {
		return errorcode.Configurationf("spec.networking.nodes: network %s belongs to another shoot, as its label %s says; %s",
			network.ID, tag.New(tag.ClusterID, owner), otherNetworkAdvice)
	}
	if err := c.refuseForeignFirewall(firewalls, otherNetworkAdvice); err != nil {
		return err
	}
	// metal-ccm takes a server's first address as the node's, and metal-api lists the families in any order.
	for _, prefix := range network.Prefixes {
		if !prefix.Addr().Is4() {
			return errorcode.Configurationf("spec.networking.nodes: network %s has the IPv6 prefix %s, but nodes must have IPv4 addresses only; %s",
				network.ID, prefix, otherNetworkAdvice)
		}
	}
	return nil
}

// CheckNoForeignFirewall is for a cluster that has been given its node network, and is about to get a firewall in it.
func (c Owner) CheckNoForeignFirewall(firewalls []Machine) error {
	return c.refuseForeignFirewall(firewalls, "no second firewall is allocated, so create one of the two shoots anew without the field")
}

// refuseForeignFirewall keeps the nodes of two clusters from sending traffic through each other's firewall and policies.
func (c Owner) refuseForeignFirewall(firewalls []Machine, advice string) error {
	for _, firewall := range firewalls {
		for _, t := range firewall.tags {
			if owner, found := strings.CutPrefix(t, tag.ClusterID+"="); found && owner != "" && owner != c.ID {
				return errorcode.Configurationf("spec.networking.nodes: network %s belongs to another shoot, whose firewall %s (machine %s) has the tag %s; %s",
					firewall.NodeNetwork, firewall.Name, firewall.ID, t, advice)
			}
		}
	}
	return nil
}
