package bastion

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// Closed returns the source ranges of a Service that admits nobody: no packet from 0.0.0.0 is ever forwarded.
//
// firewall-controller makes one rule of a Service, from its ranges to its IPs, and an empty side matches everything.
// So no ranges would admit the world, and the user's ranges without an IP would reach every address behind the firewall.
func Closed() []string {
	return []string{"0.0.0.0/32"}
}

// OwnIP returns the IP that metal-ccm holds for the Service, or none. The spec alone is not enough: metal-ccm leaves
// there an IP that it has freed again. Neither is the status, which Cilium fills with any IP that its pool has to spare.
func OwnIP(service *corev1.Service) string {
	ip, reported := service.Spec.LoadBalancerIP, service.Status.LoadBalancer.Ingress
	isOther := func(ingress corev1.LoadBalancerIngress) bool { return ingress.IP != ip }
	if service.DeletionTimestamp != nil || len(reported) == 0 || slices.ContainsFunc(reported, isOther) {
		return ""
	}
	return ip
}

// FirewallKeeps reports whether a firewall with these allowed ingress networks puts the IP into a Service's rule.
func FirewallKeeps(ip string, allowedNetworks []string) bool {
	address, err := netip.ParseAddr(ip)
	return err == nil && (len(allowedNetworks) == 0 || shoot.IPSetOf(allowedNetworks).Contains(address))
}
