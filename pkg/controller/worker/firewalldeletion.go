package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// freeFirewalls returns once every firewall is freed, since the manager is removed next. The shoot is nil if it
// never allocated anything.
func (a *actuator) freeFirewalls(ctx context.Context, w *extensionsv1alpha1.Worker, s *shoot.Shoot, api *metal.Client) error {
	recorder := events.For(a.recorder, w)
	if err := a.seed.releaseStrays(ctx, w.Namespace); err != nil {
		return err
	}
	deployment, err := firewall.Get(ctx, a.seed.live, w.Namespace)
	if err != nil {
		return err
	}
	if err := a.seed.deleteFirewallObjects(ctx, w.Namespace); err != nil {
		return err
	}
	if deployment != nil {
		recorder.Record(events.FirewallDeleted, deployment.Name, "Deleted FirewallDeployment %s and freed its firewalls", deployment.Name)
	}
	if s == nil {
		return nil
	}

	// A shoot that was restored in its sleep has a firewall without any object. The manager frees that too, since only
	// it removes the monitor from the shoot.
	remaining, err := api.Firewalls(ctx, s.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	if len(remaining) == 0 {
		return nil
	}
	if err := a.seed.waitForFirewallManager(ctx, w.Namespace); err != nil {
		return err
	}
	for _, machine := range remaining {
		fw, err := firewall.Doomed(machine, s)
		if err != nil {
			return err
		}
		if err := a.seed.adopt(ctx, recorder, machine, fw); err != nil {
			return err
		}
	}
	return a.seed.deleteFirewallObjects(ctx, w.Namespace)
}

func (s seedAccess) deleteFirewallObjects(ctx context.Context, namespace string) error {
	return untilDone(ctx, stepTimeout, func(ctx context.Context) error {
		objects, err := s.firewallObjects(ctx, namespace)
		switch {
		case err != nil || objects.isEmpty():
			return err
		case objects.deployment == nil:
			// Sets and Firewalls without an owner outlive the deployment, and would keep their machines.
			err = errors.Join(
				s.client.DeleteAllOf(ctx, &firewallv2.FirewallSet{}, client.InNamespace(namespace)),
				s.client.DeleteAllOf(ctx, &firewallv2.Firewall{}, client.InNamespace(namespace)),
			)
		case objects.deployment.DeletionTimestamp == nil:
			logf.FromContext(ctx).Info("Deleting FirewallDeployment")
			err = s.client.Delete(ctx, objects.deployment)
		}
		return cmp.Or(err, fmt.Errorf("waiting for %s to free the firewall: %d FirewallSet(s) and %d Firewall(s) remain", firewallmanager.Name, len(objects.sets), len(objects.firewalls)))
	})
}
