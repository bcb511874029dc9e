package worker

import (
	"context"
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

// checkFit fails if metal-api would refuse the servers of a new or rolling pool. It runs before anything is written, so a
// new shoot has no firewall yet, and a roll has freed no node. A question that metal-api does not answer blocks nothing.
func (d *delegate) checkFit(ctx context.Context) error {
	if !d.mayRefusePools() {
		return nil
	}
	// All pools share one timeout, so that a hanging metal-api delays the reconcile only once.
	asking, cancel := context.WithTimeout(ctx, metal.DefaultTimeout)
	defer cancel()
	var problems field.ErrorList
	for _, pool := range d.pools {
		needed, keepsSize, err := d.needsFitCheck(ctx, pool)
		if err != nil {
			return fmt.Errorf("worker pool %s: %w", pool.Name, err)
		}
		if !needed {
			continue
		}
		refusals, err := d.api.TryWorker(asking, d.shoot.Owner.PartitionID, pool.MachineType, pool.Image, pool.Layout())
		if err != nil {
			logf.FromContext(ctx).Error(err, "Could not check whether a pool's size, image and layout fit", "pool", pool.Name)
		}
		// A size that was removed from metal-api must not block the rest of a running shoot.
		if refusals.Size != "" && !keepsSize {
			problems = append(problems, d.refuse(pool, pool.MachineType, refusals.Size, "machine", "type"))
		}
		if refusals.Image != "" {
			problems = append(problems, d.refuse(pool, pool.Image, refusals.Image, "machine", "image"))
		}
		if refusals.Layout != "" {
			problems = append(problems, d.refuse(pool, pool.Layout(), refusals.Layout, "providerConfig", "filesystemLayout"))
		}
	}
	return errorcode.Configuration(problems)
}

// mayRefusePools is false while the Shoot cannot be edited, and for the hibernation of a shoot that has run.
func (d *delegate) mayRefusePools() bool {
	phase := shoot.PhaseOf(d.cluster.Shoot)
	hasRun := slices.ContainsFunc(d.pools, func(pool machines.Pool) bool { return pool.LiveClass() != "" })
	return !phase.IsDeletingOrMigrating() && !shoot.IsMigrating(d.cluster.Shoot) && (!phase.WantsHibernation() || !hasRun)
}

// needsFitCheck reports whether the pool is new, asks for other hardware, or starts a roll that takes servers.
func (d *delegate) needsFitCheck(ctx context.Context, pool machines.Pool) (needed, keepsSize bool, err error) {
	switch {
	case pool.Maximum == 0, pool.LiveClass() == pool.ClassName():
		return false, false, nil
	case pool.LiveClass() == "":
		return true, false, nil
	case v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy):
		return false, false, nil
	}
	old, err := d.liveSpec(ctx, pool)
	if client.IgnoreNotFound(err) != nil {
		return false, false, fmt.Errorf("reading MachineClass %s: %w", pool.LiveClass(), err)
	}
	live := &machinev1alpha1.MachineDeployment{}
	if err := d.live.Get(ctx, client.ObjectKey{Namespace: d.worker.Namespace, Name: machines.DeploymentName(d.worker.Namespace, pool.Name)}, live); client.IgnoreNotFound(err) != nil {
		return false, false, fmt.Errorf("reading the MachineDeployment: %w", err)
	}
	return max(live.Spec.Replicas, pool.Minimum) > 0 || len(hardwareChanges(old, pool)) > 0, old.Size == pool.MachineType, nil
}

// refuse names the field as it stands in the Shoot.
func (d *delegate) refuse(pool machines.Pool, value, reason, name, child string) *field.Error {
	path := field.NewPath("spec", "provider", "workers")
	if i := slices.IndexFunc(d.cluster.Shoot.Spec.Provider.Workers, func(w gardencorev1beta1.Worker) bool { return w.Name == pool.Name }); i >= 0 {
		path = path.Index(i)
	} else {
		path = path.Key(pool.Name)
	}
	reason = "pool " + pool.Name + " can get no server: " + reason
	if value == "" {
		return field.Required(path.Child(name, child), reason)
	}
	return field.Invalid(path.Child(name, child), value, reason)
}
