package worker

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

// checkNoWorkerIsLeft frees surplus servers at the end of a hibernation, and fails if other workers remain.
// machine-controller-manager has stopped, so nothing else would collect an orphan before the wake-up.
func (d *delegate) checkNoWorkerIsLeft(ctx context.Context) error {
	inShoot := func(ctx context.Context) (client.Reader, error) {
		return shoot.NewClient(ctx, d.seed, d.worker.Namespace)
	}
	servers, err := surplus.Survey{API: d.api, Owner: d.shoot.Owner, Namespace: d.worker.Namespace, Seed: d.live, Shoot: inShoot}.Run(ctx)
	if err == nil && len(servers) == 0 {
		err = d.api.CheckInstallation(ctx, d.shoot.Owner)
	}
	if err != nil {
		// A shoot that is already hibernated has passed this check once, and must not fail with every outage of metal-api.
		if shoot.PhaseOf(d.cluster.Shoot).IsHibernated() {
			logf.FromContext(ctx).Error(err, "Could not look for workers of the hibernated shoot")
			return nil
		}
		return err
	}

	var left []surplus.Server
	for _, server := range servers {
		switch server.Verdict {
		case surplus.Foreign:
		case surplus.Surplus:
			if err := surplus.Free(ctx, d.api, d.shoot.Owner, d.events, server.ID, server.Name); err != nil {
				return err
			}
		default:
			left = append(left, server)
		}
	}
	if len(left) > 0 {
		return errorcode.Errorf(gardencorev1beta1.ErrorRetryableInfraDependencies, "the hibernation leaves %d worker(s) allocated: %s", len(left), surplus.Describe(left))
	}
	return nil
}

// finishHibernation frees the workers of a shoot that was migrated before its hibernation had ended, and removes them
// from the state. Gardener restores such a shoot as hibernated, without the API server that machine-controller-manager needs.
func (d *delegate) finishHibernation(ctx context.Context, workers []metal.Machine) error {
	for _, worker := range workers {
		if err := surplus.Free(ctx, d.api, d.shoot.Owner, d.events, worker.ID, worker.Name); err != nil {
			return err
		}
	}
	for _, stored := range d.storedMachines.MachineDeployments {
		if hasSets(stored) {
			stored.Replicas, stored.Machines = 0, nil
			for i := range stored.MachineSets {
				stored.MachineSets[i].Spec.Replicas = 0
			}
		}
	}
	return nil
}
