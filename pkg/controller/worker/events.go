package worker

import (
	"context"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// recordRoll tells of a pool whose MachineDeployment is about to get another class.
func (d *delegate) recordRoll(ctx context.Context, pool machines.Pool) {
	oldClass := pool.LiveClass()
	if oldClass == "" || oldClass == pool.ClassName() {
		return
	}
	changes := change("class", oldClass, pool.ClassName())
	// An old class that cannot be read costs only the details.
	if class := (&machinev1alpha1.MachineClass{}); d.seed.live.Get(ctx, client.ObjectKey{Namespace: d.worker.Namespace, Name: oldClass}, class) == nil {
		if old, err := machineclass.Decode(class); err == nil {
			changes = slices.Concat(change("size", old.Size, pool.MachineType), change("image", old.Image, pool.Image), changes)
		}
	}
	if v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) {
		d.events.Record(events.PoolUpdatingInPlace, pool.Name, "Updating pool %s in place: %s", pool.Name, strings.Join(changes, ", "))
		return
	}
	d.events.Record(events.PoolRolling, pool.Name, "Rolling pool %s: %s", pool.Name, strings.Join(changes, ", "))
}

// change is empty if nothing changed.
func change(what, from, to string) []string {
	if from == to {
		return nil
	}
	return []string{what + " from " + from + " to " + to}
}
