package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	workerhelper "github.com/gardener/gardener/extensions/pkg/controller/worker/helper"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// errHeld ends Gardener's wait for the machines.
var errHeld = errors.New("a node is held")

// holdError reports the nodes that wait for consent.
type holdError struct {
	holds protection.Holds
	// isAlone is set if nothing else has failed.
	isAlone bool
}

func (e holdError) Error() string { return e.holds.String() }

func isOnlyHeld(err error) bool {
	held, isHeld := errors.AsType[holdError](err)
	return isHeld && held.isAlone
}

func (f *delegateFactory) wishes(cluster *extensionscontroller.Cluster) protection.Settings {
	return protection.NewSettings(cluster.Shoot, cluster.ObjectMeta.Name, f.config.WipeProtection)
}

// unlessHeld runs Gardener's reconcile as far as the protected nodes let it go, and reports those that wait.
func (a *actuator) unlessHeld(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster, run func(context.Context) error) error {
	wishes := a.wishes(cluster)
	// A hibernation is all or nothing.
	if shoot.PhaseOf(cluster.Shoot).WantsHibernation() {
		if err := a.checkNoneIsHeld(ctx, w, wishes); err != nil {
			return err
		}
	}

	wait := &interrupt{check: func() error { return a.interruptIfHeld(ctx, wishes) }}
	failure := run(context.WithValue(ctx, interruptKey{}, wait))
	holds, err := wishes.Held(ctx, a.seed.live)
	if err != nil || len(holds) == 0 {
		return cmp.Or(failure, err)
	}
	if errors.Is(failure, errHeld) {
		failure = errors.Join(a.emptyRemovedPools(ctx, w), wait.afterwards(ctx))
	}
	return a.report(w, holds, failure)
}

// checkDeletionIsAllowed passes for a Shoot in deletion, and tells the driver so. A Worker that somebody deletes by hand
// is like the removal of all pools.
func (a *actuator) checkDeletionIsAllowed(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	wishes := a.wishes(cluster)
	wishes.Shoot = cluster.Shoot.DeepCopy()
	wishes.Shoot.Spec.Provider.Workers = nil
	if err := a.checkNoneIsHeld(ctx, w, wishes); err != nil {
		return err
	}
	return a.publishConsent(ctx, w.Namespace)
}

func (a *actuator) checkNoneIsHeld(ctx context.Context, w *extensionsv1alpha1.Worker, wishes protection.Settings) error {
	holds, err := wishes.Held(ctx, a.seed.live)
	if err != nil || len(holds) == 0 {
		return err
	}
	if shoot.PhaseOf(wishes.Shoot).WasHibernated() {
		return fmt.Errorf("the shoot has moved in its sleep, so wake it up first: %w", a.report(w, holds, nil))
	}
	return a.report(w, holds, nil)
}

func (a *actuator) report(w *extensionsv1alpha1.Worker, holds protection.Holds, failure error) error {
	holds.Record(a.recorder)
	a.retries.held.Store(client.ObjectKeyFromObject(w), nil)
	return v1beta1helper.NewErrorWithCodes(errors.Join(holdError{holds: holds, isAlone: failure == nil}, failure),
		append(v1beta1helper.ExtractErrorCodes(failure), gardencorev1beta1.ErrorRetryableConfigurationProblem)...)
}

// interruptIfHeld passes on the failures that Gardener's wait would have reported.
func (a *actuator) interruptIfHeld(ctx context.Context, wishes protection.Settings) error {
	holds, err := wishes.Held(ctx, a.seed.client)
	if err != nil || len(holds) == 0 {
		return err
	}
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := a.seed.client.List(ctx, deployments, client.InNamespace(wishes.Namespace)); err != nil {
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

// emptyRemovedPools stands in for Gardener's deletion of their MachineDeployments, which could not be undone. Like that,
// it waits until the other pools have their nodes.
func (a *actuator) emptyRemovedPools(ctx context.Context, w *extensionsv1alpha1.Worker) error {
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := a.seed.live.List(ctx, deployments, client.InNamespace(w.Namespace)); err != nil {
		return fmt.Errorf("listing the MachineDeployments: %w", err)
	}
	var removed []machinev1alpha1.MachineDeployment
	for _, deployment := range deployments.Items {
		switch {
		case !slices.ContainsFunc(w.Spec.Pools, func(pool extensionsv1alpha1.WorkerPool) bool {
			return machines.DeploymentName(w.Namespace, pool.Name) == deployment.Name
		}):
			removed = append(removed, deployment)
		case deployment.Status.AvailableReplicas < deployment.Spec.Replicas:
			return nil
		}
	}
	for _, deployment := range removed {
		if err := a.seed.scale(ctx, &deployment, 0); err != nil {
			return err
		}
	}
	return nil
}

// keepProtectedReplicas completes the undoing of a lower maximum, or of a pool's removal. Gardener raises a deployment
// only to its minimum, and the held nodes would go on waiting.
func (d *delegate) keepProtectedReplicas(ctx context.Context) error {
	if shoot.PhaseOf(d.cluster.Shoot).WantsHibernation() {
		return nil
	}
	protected, err := protection.ProtectedReplicas(ctx, d.seed.client, d.worker.Namespace)
	if err != nil {
		return err
	}
	for _, pool := range d.pools {
		key, deployment := client.ObjectKey{Namespace: d.worker.Namespace, Name: machines.DeploymentName(d.worker.Namespace, pool.Name)}, &machinev1alpha1.MachineDeployment{}
		wanted := min(protected[key.Name], pool.Maximum)
		if wanted <= pool.Minimum {
			continue
		}
		if err := d.seed.live.Get(ctx, key, deployment); err != nil {
			return fmt.Errorf("reading MachineDeployment %s: %w", key.Name, err)
		}
		if err := d.seed.scale(ctx, deployment, max(wanted, deployment.Spec.Replicas)); err != nil {
			return err
		}
	}
	return nil
}

func (s seedAccess) scale(ctx context.Context, deployment *machinev1alpha1.MachineDeployment, replicas int32) error {
	if deployment.Spec.Replicas == replicas {
		return nil
	}
	patch := client.MergeFrom(deployment.DeepCopy())
	deployment.Spec.Replicas = replicas
	if err := s.client.Patch(ctx, deployment, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("scaling MachineDeployment %s: %w", deployment.Name, err)
	}
	return nil
}
