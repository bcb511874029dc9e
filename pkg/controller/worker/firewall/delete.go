package firewall

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// Delete returns only when every firewall is freed, because Gardener removes firewall-controller-manager next.
// The shoot and the client are nil if nothing was ever allocated.
func (f *Firewalls) Delete(ctx context.Context, s *shoot.Shoot, api *metal.Client) error {
	if err := f.releaseOrphans(ctx); err != nil {
		return err
	}
	deployment, err := firewall.Get(ctx, f.Live, f.Worker.Namespace)
	if err != nil {
		return err
	}
	if err := f.deleteObjects(ctx); err != nil {
		return err
	}
	if deployment != nil {
		f.Events.Record(events.FirewallDeleted, deployment.Name, "Deleted FirewallDeployment %s and freed its firewalls", deployment.Name)
	}
	if s == nil {
		return nil
	}

	// A shoot that was restored while hibernated has a firewall but no Firewall. We let firewall-controller-manager
	// free it, because nothing else removes its FirewallMonitor from the shoot.
	remaining, err := api.Firewalls(ctx, s.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	if len(remaining) == 0 {
		return nil
	}
	if err := poll.Until(ctx, poll.StepTimeout, f.checkFirewallManager); err != nil {
		return err
	}
	for _, machine := range remaining {
		fw, err := firewall.ForDeletion(machine, s)
		if err != nil {
			return err
		}
		if err := f.adopt(ctx, machine, fw); err != nil {
			return err
		}
	}
	return f.deleteObjects(ctx)
}

func (f *Firewalls) deleteObjects(ctx context.Context) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		objects, err := f.readObjects(ctx)
		switch {
		case err != nil || objects.isEmpty():
			return err
		case objects.deployment == nil:
			// Sets and Firewalls without an owner outlive the deployment, and would keep their machines.
			err = errors.Join(
				f.Seed.DeleteAllOf(ctx, &firewallv2.FirewallSet{}, client.InNamespace(f.Worker.Namespace)),
				f.Seed.DeleteAllOf(ctx, &firewallv2.Firewall{}, client.InNamespace(f.Worker.Namespace)),
			)
		case objects.deployment.DeletionTimestamp == nil:
			logf.FromContext(ctx).Info("Deleting FirewallDeployment")
			err = f.Seed.Delete(ctx, objects.deployment)
		}
		return cmp.Or(err, fmt.Errorf("waiting for %s to free the firewall: %d FirewallSet(s) and %d Firewall(s) remain", firewallmanager.Name, len(objects.sets), len(objects.firewalls)))
	})
}

// ForceDelete removes the firewall objects and frees nothing. A regular deletion would wait for metal-api.
func (f *Firewalls) ForceDelete(ctx context.Context) error {
	return f.release(ctx, func(ctx context.Context, _ *firewallObjects) error {
		// firewall-controller-manager is being removed too. Webhooks that nobody serves would refuse every write.
		return firewallmanager.DeleteWebhooks(ctx, f.Seed, f.Worker.Namespace)
	})
}
