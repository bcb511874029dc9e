package worker

import (
	"context"
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// checkFit asks whether metal-api would refuse the servers of a new or changed pool. It runs before any pool is written.
// A question that metal-api does not answer blocks only hardware that it has refused before.
func (d *delegate) checkFit(ctx context.Context) (refusals field.ErrorList, err error) {
	if !d.mayRefusePools() {
		return nil, nil
	}
	// All pools share one timeout, so that a hanging metal-api delays the reconcile only once.
	asking, cancel := context.WithTimeout(ctx, metal.DefaultTimeout)
	defer cancel()
	var refused []machines.Hardware
	for _, pool := range d.pools {
		found, err := d.tryPool(ctx, asking, pool)
		if err != nil {
			return nil, fmt.Errorf("worker pool %s: %w", pool.Name, err)
		}
		if len(found) > 0 {
			refusals, refused = append(refusals, found...), append(refused, pool.Hardware())
		}
	}
	return refusals, d.recordRefusedHardware(ctx, refused)
}

func (d *delegate) hasRun() bool {
	return slices.ContainsFunc(d.pools, func(pool machines.Pool) bool { return pool.LiveClass() != "" })
}

// mayRefusePools is false for a deletion, and for a hibernation unless the shoot is new.
func (d *delegate) mayRefusePools() bool {
	object := d.cluster.Shoot
	return object.DeletionTimestamp == nil && (!shoot.PhaseOf(object).WantsHibernation() || !d.hasRun() && !shoot.IsMigrating(object))
}

// tryPool asks metal-api if the pool is new, wants other hardware, or starts a roll that takes servers.
func (d *delegate) tryPool(ctx, asking context.Context, pool machines.Pool) (problems field.ErrorList, err error) {
	if pool.Maximum == 0 {
		return nil, nil
	}
	var old machineclass.ProviderSpec
	var replaced int32
	if pool.LiveClass() != "" {
		// A class that exists with this hardware is the live one, or that of a roll's old nodes, which an undo must save.
		class := &machinev1alpha1.MachineClass{}
		if err := d.live.Get(ctx, client.ObjectKey{Namespace: d.worker.Namespace, Name: pool.ClassName()}, class); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading MachineClass %s: %w", pool.ClassName(), err)
		}
		// A live class that is missing or damaged is written anew.
		if spec, err := machineclass.Decode(class); err == nil && len(hardwareChanges(spec, pool)) == 0 || err != nil && pool.LiveClass() == pool.ClassName() {
			return nil, nil
		}
		if old, err = d.liveSpec(ctx, pool); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading MachineClass %s: %w", pool.LiveClass(), err)
		}
		if replaced, err = d.replacedMachines(ctx, pool); err != nil || replaced == 0 && len(hardwareChanges(old, pool)) == 0 {
			return nil, err
		}
	}
	refusals, err := d.api.TryWorker(asking, d.shoot.Owner.PartitionID, pool.MachineType, pool.Image, pool.Layout())
	if err != nil {
		logf.FromContext(ctx).Error(err, "Could not check whether a pool's size, image and layout fit", "pool", pool.Name)
	}
	// A running pool's retired size stops only a roll that would free a server which nothing can replace.
	if refusals.Size != "" && (old.Size != pool.MachineType || freesFirst(pool, replaced)) {
		problems = append(problems, d.refuse(pool, pool.MachineType, refusals.Size, "machine", "type"))
	}
	if refusals.Image != "" {
		problems = append(problems, d.refuse(pool, pool.Image, refusals.Image, "machine", "image"))
	}
	if refusals.Layout != "" {
		problems = append(problems, d.refuse(pool, pool.Layout(), refusals.Layout, "providerConfig", "filesystemLayout"))
	}
	if err != nil && len(problems) == 0 && slices.Contains(d.refusedHardware(), pool.Hardware()) {
		problems = append(problems, field.Forbidden(d.pathOf(pool),
			machines.Refusal(pool.Name)+"metal-api has refused its size, image or layout, and has not answered since: "+err.Error()))
	}
	return problems, nil
}

// replacedMachines returns how many machines the pool's new class would replace.
func (d *delegate) replacedMachines(ctx context.Context, pool machines.Pool) (int32, error) {
	if pool.LiveClass() == pool.ClassName() || v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) {
		return 0, nil
	}
	live := &machinev1alpha1.MachineDeployment{}
	if err := d.live.Get(ctx, client.ObjectKey{Namespace: d.worker.Namespace, Name: machines.DeploymentName(d.worker.Namespace, pool.Name)}, live); client.IgnoreNotFound(err) != nil {
		return 0, fmt.Errorf("reading the MachineDeployment: %w", err)
	}
	return max(live.Spec.Replicas, pool.Minimum), nil
}

// freesFirst reports whether a roll frees a machine before its successor has joined. Without a surge, every roll does.
func freesFirst(pool machines.Pool, replaced int32) bool {
	// Gardener has validated both values.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(&pool.MaxSurge, int(replaced), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(&pool.MaxUnavailable, int(replaced), false)
	return replaced > 0 && (unavailable > 0 || surge == 0)
}

// pathOf names the pool as it stands in the Shoot.
func (d *delegate) pathOf(pool machines.Pool) *field.Path {
	path := field.NewPath("spec", "provider", "workers")
	if i := slices.IndexFunc(d.cluster.Shoot.Spec.Provider.Workers, func(w gardencorev1beta1.Worker) bool { return w.Name == pool.Name }); i >= 0 {
		return path.Index(i)
	}
	return path.Key(pool.Name)
}

func (d *delegate) refuse(pool machines.Pool, value, reason, name, child string) *field.Error {
	path := d.pathOf(pool)
	reason = machines.Refusal(pool.Name) + reason
	if value == "" {
		return field.Required(path.Child(name, child), reason)
	}
	return field.Invalid(path.Child(name, child), value, reason)
}
