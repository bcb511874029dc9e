package powercycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// settings are what the seed knows about a shoot, apart from its Machines. The ControlPlane grants the right to read them.
type settings struct {
	obstacle        string
	firewallUpSince *time.Time
	// after holds powerCycleAfter by the name of the pool's MachineDeployment.
	after map[string]time.Duration
}

// readSettings leaves out the Firewalls if no node can be cycled anyway.
func readSettings(ctx context.Context, seed client.Reader, namespace string, isRequested bool) (settings, error) {
	unknown := settings{obstacle: "the state of the shoot cannot be read in its seed"}
	object, err := extensionscontroller.GetShoot(ctx, seed, namespace)
	if err != nil {
		return unknown, fmt.Errorf("reading the Cluster: %w", err)
	} else if object == nil {
		return unknown, errors.New("the Cluster holds no Shoot")
	}

	s := settings{after: map[string]time.Duration{}}
	if phase := shoot.PhaseOf(object); phase.IsHibernatedOrWaking() || phase.IsDeletingOrMigrating() || shoot.IsMigrating(object) {
		s.obstacle = "the shoot is being hibernated, woken up, migrated or deleted"
	}
	for _, pool := range object.Spec.Provider.Workers {
		if config := shoot.UsableWorkerConfig(pool.ProviderConfig); config.PowerCycleAfter != nil {
			s.after[namespace+"-"+pool.Name] = config.PowerCycleAfter.Duration
		}
	}
	if len(s.after) == 0 && !isRequested {
		return s, nil
	}

	firewalls := &firewallv2.FirewallList{}
	if err := seed.List(ctx, firewalls, client.InNamespace(namespace)); err != nil {
		return unknown, fmt.Errorf("listing the Firewalls: %w", err)
	}
	for _, firewall := range firewalls.Items {
		if since := upSince(firewall); since != nil && (s.firewallUpSince == nil || since.Before(*s.firewallUpSince)) {
			s.firewallUpSince = since
		}
	}
	return s, nil
}

// upSince returns nil unless the firewall is alive and reaches the shoot's API server, as a node must. Its access to the seed does
// not matter to the nodes.
func upSince(firewall firewallv2.Firewall) *time.Time {
	var since time.Time
	for _, kind := range []firewallv2.ConditionType{firewallv2.FirewallReady, firewallv2.FirewallControllerConnected} {
		condition := firewall.Status.Conditions.Get(kind)
		if condition == nil || condition.Status != firewallv2.ConditionTrue || firewall.DeletionTimestamp != nil {
			return nil
		}
		if condition.LastTransitionTime.After(since) {
			since = condition.LastTransitionTime.Time
		}
	}
	return &since
}
