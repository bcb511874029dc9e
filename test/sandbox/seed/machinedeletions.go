package seed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
)

// machineDeletions shortens the deletion of a Machine from 30 seconds to about two.
//
// The machine controller pauses for five seconds after each stage of a deletion, and no flag changes that. But it goes
// on at once when the Machine's spec changes. So each new stage gets one edit of the health timeout, which has no
// meaning for a Machine in deletion. A stage that fails is still retried at the controller's own pace.
type machineDeletions struct {
	seed *cluster.Cluster
	// edited holds the last stage in which each Machine was edited.
	edited map[types.UID]string
}

func (d *machineDeletions) skipPauses(ctx context.Context) error {
	machines := &machinev1alpha1.MachineList{}
	if err := d.seed.Cache.List(ctx, machines, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var errs []error
	edited := map[types.UID]string{}
	for _, machine := range machines.Items {
		stage := deletionStage(&machine)
		if stage == "" {
			continue
		}
		if edited[machine.UID] = stage; stage != d.edited[machine.UID] {
			errs = append(errs, client.IgnoreNotFound(d.raiseHealthTimeout(ctx, machine.DeepCopy())))
		}
	}
	d.edited = edited
	return errors.Join(errs...)
}

func (d *machineDeletions) raiseHealthTimeout(ctx context.Context, machine *machinev1alpha1.Machine) error {
	patch := client.MergeFrom(machine.DeepCopy())
	settings := ptr.Deref(machine.Spec.MachineConfiguration, machinev1alpha1.MachineConfiguration{})
	timeout := ptr.Deref(settings.MachineHealthTimeout, metav1.Duration{Duration: time.Hour})
	settings.MachineHealthTimeout = &metav1.Duration{Duration: timeout.Duration + time.Second}
	machine.Spec.MachineConfiguration = &settings
	return d.seed.Client.Patch(ctx, machine, patch)
}

// deletionStage returns the next stage of a Machine's deletion, or nothing. The controller keeps it in the description.
func deletionStage(machine *machinev1alpha1.Machine) string {
	stages := []string{
		machineutils.GetVMStatus, machineutils.InitiateDrain, machineutils.DelVolumesAttachments,
		machineutils.InitiateVMDeletion, machineutils.InitiateNodeDeletion, machineutils.InitiateFinalizerRemoval,
	}
	i := slices.IndexFunc(stages, func(stage string) bool { return strings.Contains(machine.Status.LastOperation.Description, stage) })
	if machine.DeletionTimestamp == nil || i < 0 {
		return ""
	}
	return stages[i]
}
