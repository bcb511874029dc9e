package worker

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	workerfirewall "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker/firewall"
)

// seedAccess is the seed's API server.
type seedAccess struct {
	client client.Client
	// live bypasses the cache, for reads whose staleness could replace a machine.
	live client.Reader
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
func (a *actuator) ForceDelete(ctx context.Context, _ logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	return a.firewallsOf(w, cluster).ForceDelete(ctx)
}

// Migrate stores the Firewalls and takes their objects away. Gardener does the same for the machines.
func (a *actuator) Migrate(ctx context.Context, _ logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	if err := a.firewallsOf(w, cluster).Migrate(ctx); err != nil {
		return err
	}
	if err := a.seed.prepareMachinesForState(ctx, w.Namespace); err != nil {
		return err
	}
	return a.seed.releaseLegacyClassSecrets(ctx, w.Namespace)
}

func (f *delegateFactory) firewallsOf(w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) *workerfirewall.Firewalls {
	return &workerfirewall.Firewalls{
		Seed: f.seed.client, Live: f.seed.live, Events: events.For(f.recorder, w), Access: f.access, Egress: f.egress,
		InternalPrefixes: f.config.FirewallInternalPrefixes, Worker: w, Cluster: cluster,
	}
}
