package worker

import (
	"context"
	"errors"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	clientevents "k8s.io/client-go/tools/events"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
	workerfirewall "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker/firewall"
)

// Actuator wraps Gardener's generic actuator. It adds the firewall, the wipe protection, and a restore of its own.
type Actuator struct {
	generic worker.Actuator
	options Options
	seed    client.Client
	// live bypasses the cache, for reads whose staleness could replace a machine.
	live     client.Reader
	recorder clientevents.EventRecorder
	retries  *retries
	// consentLocks keeps an older consent from being written after a newer one.
	consentLocks keymutex.KeyMutex
}

// Reconcile runs Gardener's reconcile. It reports the nodes that wait for consent, and explains servers that are missing or not ready.
func (a *Actuator) Reconcile(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	err := a.explainShortage(ctx, w, cluster, a.reconcileUntilHeld(ctx, log, w, cluster))
	if held, isHeld := errors.AsType[holdError](err); isHeld && held.isAlone && restoreMayEndEarly(cluster) || errors.Is(err, errPoolsKept) {
		return nil
	}
	return a.explainServers(ctx, w, cluster, err)
}

// Migrate prepares the firewalls and the Machines for the next seed. gardenlet then stores and removes the machine
// objects. The generic actuator's Migrate does nothing.
func (a *Actuator) Migrate(ctx context.Context, _ logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	if err := a.firewallsOf(w, cluster).Migrate(ctx); err != nil {
		return err
	}
	if err := a.prepareMachinesForState(ctx, w.Namespace); err != nil {
		return err
	}
	if err := a.writeHandovers(ctx, w); err != nil {
		return err
	}
	return a.releaseLegacyClassSecrets(ctx, w.Namespace)
}

// ForceDelete removes the firewall objects and frees nothing. The generic actuator's ForceDelete does nothing.
func (a *Actuator) ForceDelete(ctx context.Context, _ logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	return a.firewallsOf(w, cluster).ForceDelete(ctx)
}

func (a *Actuator) firewallsOf(w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) *workerfirewall.Firewalls {
	return &workerfirewall.Firewalls{
		Seed: a.seed, Live: a.live, Events: events.For(a.recorder, w), Worker: w, Cluster: cluster,
		Access: seedaccess.Renewer{Seed: a.seed, Live: a.live, Recorder: a.recorder, OwnHost: a.options.SeedAPIHost},
		Egress: egress.Publisher{Seed: a.seed, Live: a.live, Garden: a.options.Garden},
	}
}
