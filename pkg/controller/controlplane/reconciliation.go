package controlplane

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/retry"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	components "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// reconciliation is one reconcile of a ControlPlane.
type reconciliation struct {
	*actuator

	controlPlane *extensionsv1alpha1.ControlPlane
	cluster      *extensionscontroller.Cluster
	// While the shoot shuts down, neither metal-api nor its API server is asked, since they could block that. What depends
	// on their answers stays as it is deployed.
	phase shoot.Phase
	// shootClient and volumes do their work at the first call, and keep the result.
	shootClient func() (client.Client, error)
	volumes     func() ([]corev1.PersistentVolume, error)

	values components.Values
	// liveDuros is nil if the shoot had no Duros storage of ours before this reconcile.
	liveDuros *durosv1.Duros
}

// reconcile resolves all values before it writes anything, so that a mistake in the configuration changes nothing.
func (a *actuator) reconcile(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (bool, error) {
	ctx, snapshot, err := takeSnapshot(ctx, a.seed, controlPlane.Namespace)
	if err != nil {
		return false, err
	}
	r := &reconciliation{actuator: a, controlPlane: controlPlane, cluster: cluster, phase: shoot.PhaseOf(cluster.Shoot)}
	r.shootClient = sync.OnceValues(func() (client.Client, error) { return shoot.NewClient(ctx, a.seed, controlPlane.Namespace) })
	r.volumes = sync.OnceValues(func() ([]corev1.PersistentVolume, error) { return r.listVolumes(ctx) })
	if err := r.resolveValues(ctx); err != nil {
		return false, err
	}

	if err := snapshot.labelResources(ctx, a.seed, a.webhooks.applyTo(cluster)); err != nil {
		return false, err
	}
	formerDefaults, err := r.beginDefaultChange(ctx)
	if err != nil {
		return false, err
	}
	if err := r.beginDurosRemoval(ctx); err != nil {
		return false, err
	}
	if a.webhooks.applyTo(cluster) {
		if err := a.webhooks.deploy(ctx, a.seed, controlPlane.Namespace, cluster); err != nil {
			return false, fmt.Errorf("deploying the shoot's webhooks: %w", err)
		}
	}
	requeue, err := a.withoutWebhooks.Reconcile(context.WithValue(ctx, valuesKey{}, r.values), log, controlPlane, cluster)
	if err != nil {
		return false, err
	}
	if err := r.deployLocalStorage(ctx); err != nil {
		return false, err
	}
	r.reportStorage()
	if err := r.finishDefaultChange(ctx, formerDefaults); err != nil {
		return false, err
	}
	if r.values.HasDurosSuccessor {
		return requeue, r.deleteOwnDurosController(ctx)
	}
	return requeue, r.finishDurosRemoval(ctx)
}

// key names an object in the shoot's namespace in the seed.
func (r *reconciliation) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.controlPlane.Namespace, Name: name}
}

// waitFor gives the resource manager a minute to apply a change. It retries after an error too.
func waitFor(ctx context.Context, what string, isDone func(context.Context) (bool, error)) error {
	endSnapshot(ctx)
	return retry.UntilTimeout(ctx, 500*time.Millisecond, time.Minute, func(ctx context.Context) (bool, error) {
		if done, err := isDone(ctx); err != nil || !done {
			return retry.MinorError(errors.Join(err, errors.New("waiting for "+what)))
		}
		return retry.Ok()
	})
}
