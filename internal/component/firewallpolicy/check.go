package firewallpolicy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// Validate finds the policies that the firewall would not enforce. The firewall would report that only in the policy's
// status, in a shoot whose nodes cannot join. Without APIServerHosts, the other policies are still checked.
func Validate(values Values) field.ErrorList {
	errs := values.Shoot.ValidateIsolation()
	if len(errs) > 0 {
		return errs
	}
	cutOff := fmt.Sprintf("the firewall of partition %s would cut the shoot off: ", values.Shoot.Owner.PartitionID)
	allowed, problems := allowedNetworks(values)
	policies := Policies(values)
	isForAPIServer := func(policy *firewallv1.ClusterwideNetworkPolicy) bool { return policy.Name == apiServerPolicy }
	if len(values.APIServerHosts) > 0 && !slices.ContainsFunc(policies, isForAPIServer) {
		errs = append(errs, field.Invalid(field.NewPath("spec", "dns", "domain"), values.Shoot.Domain,
			cutOff+fmt.Sprintf("the API server has no IPv4 address among %q, and the firewall handles no other", values.APIServerHosts)))
	}
	for _, policy := range policies {
		for _, rule := range policy.Spec.Egress {
			for _, problem := range checkRule(rule, allowed) {
				problems = append(problems, "policy "+policy.Name+" "+problem)
			}
		}
	}
	if len(problems) > 0 {
		// This error's type differs from that of a missing isolation, so that admission tells the two apart in an update.
		errs = append(errs, field.Forbidden(field.NewPath(shoot.ControlPlaneConfigPath, "networkAccessType"), cutOff+strings.Join(problems, "; ")))
	}
	return errs
}

// allowedNetworks returns where the shoot's policies may lead.
func allowedNetworks(values Values) (allowed []netip.Prefix, problems []string) {
	if !values.Shoot.IsForbidden() {
		return []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)}, nil
	}
	for i, text := range values.Shoot.Isolation().AllowedNetworks.Egress {
		if prefix, err := netip.ParsePrefix(text); err != nil {
			problems = append(problems, fmt.Sprintf("the CloudProfile's networkIsolation.allowedNetworks.egress[%d] is %q, which is not a CIDR", i, text))
		} else {
			allowed = append(allowed, prefix)
		}
	}
	return allowed, problems
}

func checkRule(rule firewallv1.EgressRule, allowed []netip.Prefix) (problems []string) {
	for _, block := range rule.To {
		address := netip.MustParsePrefix(block.CIDR).Addr()
		if !slices.ContainsFunc(allowed, func(network netip.Prefix) bool { return network.Contains(address) }) {
			problems = append(problems, fmt.Sprintf("needs %s, which is outside the CloudProfile's networkIsolation.allowedNetworks.egress", address))
		}
	}
	for _, name := range rule.ToFQDNs {
		if len(validation.IsDNS1123Subdomain(strings.ToLower(name.MatchName))) > 0 {
			problems = append(problems, fmt.Sprintf("needs %q, which is neither an IP address nor a host name", name.MatchName))
		}
	}
	for _, port := range rule.Ports {
		if len(validation.IsValidPortNum(int(port.Port))) > 0 {
			problems = append(problems, fmt.Sprintf("needs port %d, which is not between 1 and 65535", port.Port))
		}
	}
	return problems
}
