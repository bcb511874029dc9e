// Package firewallpolicy renders the ClusterwideNetworkPolicies without which the firewall would cut a shoot off.
package firewallpolicy

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const apiServerPolicy = "allow-to-apiserver"

// Values are what the policies depend on.
type Values struct {
	Shoot *shoot.Shoot
	// APIServerHosts are the addresses or names under which nodes reach the shoot's API server.
	APIServerHosts []string
	// StorageEndpoints have the form "host:port", and are empty for a shoot without Duros.
	StorageEndpoints []string
}

// Policies returns the shoot's egress policies. One that would admit nothing is left out.
func Policies(values Values) []*firewallv1.ClusterwideNetworkPolicy {
	dns, ntp := slices.Concat(ports(corev1.ProtocolUDP, 53), tcp(53)), ports(corev1.ProtocolUDP, 123)
	var storageHosts []string
	for _, endpoint := range values.StorageEndpoints {
		if host, _, err := net.SplitHostPort(endpoint); err == nil {
			storageHosts = append(storageHosts, host)
		}
	}
	policies := []*firewallv1.ClusterwideNetworkPolicy{
		policy(apiServerPolicy, toHosts(tcp(443, 8443, 8132), values.APIServerHosts...)),
		policy("allow-to-vpn", toHosts(slices.Concat(ports(corev1.ProtocolUDP, 4314), tcp(4314)), values.APIServerHosts...)),
		policy("allow-to-storage", toHosts(tcp(443, 4420, 8009), storageHosts...)),
	}

	if isolation := values.Shoot.Isolation(); isolation == nil {
		policies = append(policies,
			policy("allow-to-dns", toAnywhere(dns)),
			policy("allow-to-ntp", toAnywhere(ntp)),
			policy("allow-to-http", toAnywhere(tcp(80))),
			policy("allow-to-https", toAnywhere(tcp(443))),
		)
	} else {
		var mirrors []firewallv1.EgressRule
		for _, mirror := range isolation.RegistryMirrors {
			mirrors = append(mirrors, toHosts(tcp(mirror.Port), mirror.IP)...)
		}
		policies = append(policies,
			policy("allow-to-dns", toHosts(dns, isolation.DNSServers...)),
			policy("allow-to-ntp", toHosts(ntp, isolation.NTPServers...)),
			policy("allow-to-registry", mirrors),
		)
	}
	return slices.DeleteFunc(policies, func(policy *firewallv1.ClusterwideNetworkPolicy) bool { return len(policy.Spec.Egress) == 0 })
}

func policy(name string, rules []firewallv1.EgressRule) *firewallv1.ClusterwideNetworkPolicy {
	return &firewallv1.ClusterwideNetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: firewallv2.FirewallShootNamespace},
		Spec:       firewallv1.PolicySpec{Egress: rules},
	}
}

func toAnywhere(ports []firewallv1.NetworkPolicyPort) []firewallv1.EgressRule {
	return []firewallv1.EgressRule{{Ports: ports, To: []networkingv1.IPBlock{{CIDR: "0.0.0.0/0"}}}}
}

// toHosts gives addresses and names a rule each, since one rule cannot hold both. It skips IPv6 addresses, which
// the firewall cannot render.
func toHosts(ports []firewallv1.NetworkPolicyPort, hosts ...string) []firewallv1.EgressRule {
	byAddress, byName := firewallv1.EgressRule{Ports: ports}, firewallv1.EgressRule{Ports: ports}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		switch address, err := netip.ParseAddr(host); {
		case address.Is4():
			byAddress.To = append(byAddress.To, networkingv1.IPBlock{CIDR: netip.PrefixFrom(address, address.BitLen()).String()})
		case err != nil && host != "":
			byName.ToFQDNs = append(byName.ToFQDNs, firewallv1.FQDNSelector{MatchName: strings.TrimSuffix(host, ".")})
		}
	}
	return slices.DeleteFunc([]firewallv1.EgressRule{byAddress, byName}, func(rule firewallv1.EgressRule) bool { return len(rule.To)+len(rule.ToFQDNs) == 0 })
}

func tcp(numbers ...int32) []firewallv1.NetworkPolicyPort {
	return ports(corev1.ProtocolTCP, numbers...)
}

func ports(protocol corev1.Protocol, numbers ...int32) []firewallv1.NetworkPolicyPort {
	var converted []firewallv1.NetworkPolicyPort
	for _, number := range numbers {
		converted = append(converted, firewallv1.NetworkPolicyPort{Protocol: &protocol, Port: number})
	}
	return converted
}
