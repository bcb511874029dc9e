package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	workerhelper "github.com/gardener/gardener/extensions/pkg/controller/worker/helper"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
)

// interruptKey is the context key of an *interrupt.
type interruptKey struct{}

// interrupt ends the generic actuator's wait for the machines when its check fails.
type interrupt struct {
	check func() error
	fired bool
	// afterwards stands in for PostReconcileHook, which an interrupted reconcile does not reach.
	afterwards func(context.Context) error
}

// interruptibleManager gives the generic actuator a client that can end its wait, for which Gardener has no hook. The wait
// would block a goroutine for five minutes, or go on to delete a removed pool. Each round of it lists the Machines.
type interruptibleManager struct{ manager.Manager }

func (m interruptibleManager) GetClient() client.Client {
	return interruptibleClient{m.Manager.GetClient()}
}

type interruptibleClient struct{ client.Client }

func (c interruptibleClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	_, isMachines := list.(*machinev1alpha1.MachineList)
	if i, isSet := ctx.Value(interruptKey{}).(*interrupt); isSet && isMachines {
		if err := i.check(); err != nil {
			i.fired = true
			return err
		}
	}
	return c.Client.List(ctx, list, options...)
}

// Delete keeps machine-controller-manager's pod after an interrupt. After a failed wait, Gardener deletes the pod as stuck
// if a class has no MachineSet. An interrupt may just have come before the set was created.
func (c interruptibleClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	_, isPod := object.(*corev1.Pod)
	if i, isSet := ctx.Value(interruptKey{}).(*interrupt); isSet && isPod && i.fired {
		return nil
	}
	return c.Client.Delete(ctx, object, options...)
}

// errHeld ends Gardener's wait for the machines.
var errHeld = errors.New("a node is held")

// interruptIfHeld fails if a node is held. If another Machine has failed too, it returns that failure, as Gardener's wait would.
func (a *Actuator) interruptIfHeld(ctx context.Context, settings protection.Settings) error {
	holds, err := settings.Held(ctx, a.seed)
	if err != nil || len(holds) == 0 {
		return err
	}
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := a.seed.List(ctx, deployments, client.InNamespace(settings.Namespace)); err != nil {
		return fmt.Errorf("listing the MachineDeployments: %w", err)
	}
	for _, deployment := range deployments.Items {
		deployment.Status.FailedMachines = slices.DeleteFunc(deployment.Status.FailedMachines, func(failed *machinev1alpha1.MachineSummary) bool {
			return slices.ContainsFunc(holds, func(hold protection.Hold) bool { return hold.Machine.Name == failed.Name })
		})
		if len(deployment.Status.FailedMachines) > 0 {
			return workerhelper.ReportFailedMachines(deployment.Status)
		}
	}
	return errHeld
}
