package firewall

import (
	"slices"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Remedy is what is done about a firewall that has been unhealthy for longer than firewallHealthTimeout.
type Remedy string

// The remedies.
const (
	// Keep leaves the firewall as it is.
	Keep Remedy = "Keep"
	// Roll allocates a replacement first. The firewall is freed only when the replacement is ready.
	Roll Remedy = "Roll"
	// Free frees the firewall, and its set then allocates another.
	Free Remedy = "Free"
)

// RemedyFor frees a firewall only if another of its set proves that a replacement can work.
// A firewall that has lost the seed goes on forwarding, but a new one that cannot reach the seed forwards nothing.
// Missing reports prove no defect: no firewall reports from a partition that is cut off from the seed and metal-api.
func RemedyFor(overdue firewallv2.Firewall, deployment *firewallv2.FirewallDeployment, sets []firewallv2.FirewallSet, firewalls []firewallv2.Firewall) Remedy {
	anotherWorks := slices.ContainsFunc(firewalls, func(fw firewallv2.Firewall) bool {
		isReady := firewallv2.EvaluateFirewallStatus(&fw, 0, 0).Result == firewallv2.FirewallStatusReady
		isSibling := equality.Semantic.DeepEqual(fw.OwnerReferences, overdue.OwnerReferences)
		return isReady && isSibling && fw.DeletionTimestamp == nil && !NeedsBootRecord(deployment, fw) && LostAccess(deployment, fw) == ""
	})
	rolls := len(sets) != 1 || firewallv2.IsAnnotationTrue(&sets[0], firewallv2.RollSetAnnotation)
	switch {
	case anotherWorks:
		return Free
	case rolls, Recreates(deployment):
		return Keep
	}
	return Roll
}

// HealthDeadline reports whether a Firewall has been unhealthy for longer than the timeout. If it is unhealthy but not
// overdue, remaining is the time that it has left.
func HealthDeadline(fw firewallv2.Firewall, timeout time.Duration) (overdue bool, remaining time.Duration) {
	status := firewallv2.EvaluateFirewallStatus(&fw, 0, timeout)
	if status.TimeoutIn != nil {
		remaining = *status.TimeoutIn
	}
	return fw.DeletionTimestamp == nil && status.Result == firewallv2.FirewallStatusHealthTimeout, remaining
}
