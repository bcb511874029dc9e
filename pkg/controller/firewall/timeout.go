package firewall

import (
	"context"
	"fmt"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// applyHealthTimeout replaces at most one firewall, and otherwise returns the time until the next one is overdue.
// firewall-controller-manager is not given the timeout: it would free a firewall without knowing that a new one can work.
func (r *reconciler) applyHealthTimeout(ctx context.Context, s *shootObjects, firewalls []firewallv2.Firewall) (next time.Duration, err error) {
	var config metalv1alpha1.InfrastructureConfig
	if err := shoot.DecodeStored(s.cluster.Shoot.Spec.Provider.InfrastructureConfig, &config); err != nil || config.Firewall.FirewallHealthTimeout == nil {
		return 0, err
	}
	timeout := config.Firewall.FirewallHealthTimeout.Duration
	if timeout <= 0 || shoot.PhaseOf(s.cluster.Shoot).IsHibernatedOrWaking() {
		return 0, nil
	}
	for _, fw := range firewalls {
		overdue, remaining := firewall.HealthDeadline(fw, timeout)
		if remaining > 0 && (next == 0 || remaining < next) {
			next = remaining
		}
		if !overdue {
			continue
		}
		if current, err := r.hasCurrentConditions(ctx, fw); !current {
			return 0, err
		}
		sets, err := firewall.ListSets(ctx, r.live, fw.Namespace)
		if err != nil {
			return 0, err
		}
		reason := fmt.Sprintf("it has been unhealthy for more than %s", timeout)
		switch firewall.RemedyFor(fw, s.deployment, sets, firewalls) {
		case firewall.Free:
			return 0, r.free(ctx, s, fw, reason)
		case firewall.Roll:
			if err := firewall.RequestRoll(ctx, r.seed, &sets[0]); err != nil {
				return 0, err
			}
			s.events.Record(events.FirewallRolling, fw.Name, "Rolling firewall %s: %s", fw.Name, reason)
			return 0, nil
		case firewall.Keep:
			if firewall.Recreates(s.deployment) {
				s.events.Warn(events.FirewallKept, fw.Name, "Keeping firewall %s although %s: it may still forward, and the strategy Recreate would free it "+
					"before a new one is known to work. To replace it, run: %s", fw.Name, reason, firewall.RollCommand(fw.Namespace))
			}
		}
	}
	return next, nil
}

// hasCurrentConditions is false while firewall-controller-manager is down or cannot reach the shoot. A Firewall's
// conditions are not updated then.
func (r *reconciler) hasCurrentConditions(ctx context.Context, fw firewallv2.Firewall) (bool, error) {
	deployment := &appsv1.Deployment{}
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: fw.Namespace, Name: firewallmanager.Name}, deployment); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	monitor := fw.Status.Conditions.Get(firewallv2.FirewallMonitorDeployed)
	return deployment.Status.ReadyReplicas > 0 && monitor != nil && monitor.Status == firewallv2.ConditionTrue, nil
}
