// Package egress publishes the addresses from which a shoot's traffic leaves its firewalls.
package egress

import (
	"net/netip"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metalnet "github.com/metal-stack/metal-lib/pkg/net"
	"k8s.io/utils/ptr"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// IPsOf returns the egress IPs of a firewall's configuration.
func IPsOf(config metalv1alpha1.Firewall) (ips []string) {
	for _, rule := range config.EgressRules {
		ips = append(ips, rule.IPs...)
	}
	return ips
}

// cidrs returns the egress IPs and the firewalls' own external IPs. firewall-controller-manager writes the same list,
// some time later. While not all of the firewalls' IPs are known, as during a restore, the former entries stay.
func cidrs(firewalls []firewallv2.Firewall, egressIPs, former []string) (list []string) {
	ips, allKnown := slices.Clone(egressIPs), len(firewalls) > 0
	for _, fw := range firewalls {
		created := fw.Status.Conditions.Get(firewallv2.FirewallCreated)
		hasNoMachine := created != nil && created.Status == firewallv2.ConditionFalse
		allKnown = allKnown && (len(fw.Status.FirewallNetworks) > 0 || hasNoMachine)
		for _, network := range fw.Status.FirewallNetworks {
			if ptr.Deref(network.NetworkType, "") == metalnet.External {
				ips = append(ips, network.IPs...)
			}
		}
	}
	for _, ip := range ips {
		if address, err := netip.ParseAddr(ip); err == nil {
			list = append(list, netip.PrefixFrom(address, address.BitLen()).String())
		}
	}
	if !allKnown {
		list = append(list, former...)
	}
	slices.Sort(list)
	return slices.Compact(list)
}
