package worker

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
)

// seedAccess is the seed's API server.
type seedAccess struct {
	client client.Client
	// live bypasses the cache, for reads whose staleness could replace a machine.
	live client.Reader
}

// infrastructure returns the shoot's Infrastructure, which holds the firewalls' state.
func (s seedAccess) infrastructure(ctx context.Context, cluster *extensionscontroller.Cluster) (*extensionsv1alpha1.Infrastructure, error) {
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: cluster.ObjectMeta.Name, Name: cluster.Shoot.Name}, infrastructure); err != nil {
		return nil, fmt.Errorf("reading the Infrastructure: %w", err)
	}
	return infrastructure, nil
}

// actuator adds the firewall to Gardener's handling of machines.
type actuator struct {
	worker.Actuator
	*delegateFactory
	retries *retries
}

// Reconcile reports the nodes that wait for consent, and adds the numbers to a failure for want of servers.
func (a *actuator) Reconcile(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	err := a.explainShortage(ctx, w, cluster, a.unlessHeld(ctx, w, cluster, func(ctx context.Context) error {
		return a.Actuator.Reconcile(ctx, log, w, cluster)
	}))
	if isOnlyHeld(err) && restoreEndsDespiteHolds(cluster) {
		return nil
	}
	return err
}

// ForceDelete removes the firewall objects, whose manager would wait for metal-api. It frees nothing.
func (a *actuator) ForceDelete(ctx context.Context, _ logr.Logger, w *extensionsv1alpha1.Worker, _ *extensionscontroller.Cluster) error {
	return a.seed.releaseFirewalls(ctx, w.Namespace, func(ctx context.Context, _ *firewallObjects) error {
		// The manager is being removed as well, and its webhooks would refuse every change.
		return firewallmanager.DeleteWebhooks(ctx, a.seed.client, w.Namespace)
	})
}
