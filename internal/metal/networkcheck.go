package metal

import (
	"slices"
	"strings"

	"github.com/metal-stack/metal-lib/pkg/tag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

const otherNetworkAdvice = "remove the field to have a network allocated, or name an unused IPv4 network"

// CheckNewNodeNetwork fails if the owner must not start to use a network, given the firewalls that serve it. A network with the
// owner's own label or firewall passes, because the owner uses it already.
func (o Owner) CheckNewNodeNetwork(network Network, firewalls []Machine) error {
	labelled := network.Labels[tag.ClusterID]
	if labelled == o.ID || slices.ContainsFunc(firewalls, func(m Machine) bool { return m.belongsTo(o, roleFirewall) }) {
		return nil
	}
	if labelled != "" {
		return errorcode.Configurationf("spec.networking.nodes: network %s belongs to another shoot, as its label %s says; %s",
			network.ID, tag.New(tag.ClusterID, labelled), otherNetworkAdvice)
	}
	if err := o.refuseForeignFirewall(firewalls, otherNetworkAdvice); err != nil {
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

// CheckNoForeignFirewall fails if one of a node network's firewalls belongs to another shoot. Call it before a firewall is
// allocated in a network that was accepted earlier.
func (o Owner) CheckNoForeignFirewall(firewalls []Machine) error {
	return o.refuseForeignFirewall(firewalls, "no second firewall is allocated, so create one of the two shoots anew without the field")
}

// refuseForeignFirewall keeps the nodes of two shoots from sending traffic through each other's firewall and policies.
func (o Owner) refuseForeignFirewall(firewalls []Machine, advice string) error {
	for _, firewall := range firewalls {
		for _, t := range firewall.tags {
			if id, found := strings.CutPrefix(t, tag.ClusterID+"="); found && id != "" && id != o.ID {
				return errorcode.Configurationf("spec.networking.nodes: network %s belongs to another shoot, whose firewall %s (machine %s) has the tag %s; %s",
					firewall.NodeNetwork, firewall.Name, firewall.ID, t, advice)
			}
		}
	}
	return nil
}
