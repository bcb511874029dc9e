package firewall

import (
	"fmt"
	"strings"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
)

// IsReady reports whether firewall-controller-manager counts a Firewall as ready.
func IsReady(fw firewallv2.Firewall) bool {
	return firewallv2.EvaluateFirewallStatus(&fw, 0, 0).Result == firewallv2.FirewallStatusReady
}

// FailingCondition names the first condition, in the order of a firewall's provisioning, that is not true.
func FailingCondition(conditions firewallv2.Conditions) (failing firewallv2.ConditionType, explanation string) {
	for _, kind := range []firewallv2.ConditionType{
		firewallv2.FirewallCreated, firewallv2.FirewallReady, firewallv2.FirewallControllerConnected,
		firewallv2.FirewallControllerSeedConnected, firewallv2.FirewallDistanceConfigured, firewallv2.FirewallProvisioned,
	} {
		switch condition := conditions.Get(kind); {
		case condition == nil:
			return kind, fmt.Sprintf("condition %s is not reported", kind)
		case condition.Status != firewallv2.ConditionTrue:
			return kind, fmt.Sprintf("condition %s is %s (%s)", kind, condition.Status, strings.TrimSuffix(condition.Message, "."))
		}
	}
	return "", "it is not ready"
}
