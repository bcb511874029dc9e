package worker

import (
	"context"
	"fmt"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// emptyRemovedPools scales the removed pools to zero while a node is held. Gardener would delete their MachineDeployments,
// which cannot be undone. Like Gardener, it first waits until the other pools have their nodes.
func (a *Actuator) emptyRemovedPools(ctx context.Context, w *extensionsv1alpha1.Worker) error {
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := a.live.List(ctx, deployments, client.InNamespace(w.Namespace)); err != nil {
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
		if err := a.scale(ctx, &deployment, 0); err != nil {
			return err
		}
	}
	return nil
}

// keepProtectedReplicas scales a pool up to its number of protected nodes, within its maximum. That is needed when a lower
// maximum or a pool's removal is reverted: Gardener scales only up to the minimum, so the nodes would stay held.
func (d *delegate) keepProtectedReplicas(ctx context.Context) error {
	if shoot.PhaseOf(d.cluster.Shoot).WantsHibernation() {
		return nil
	}
	protected, err := protection.ProtectedReplicas(ctx, d.seed, d.worker.Namespace)
	if err != nil {
		return err
	}
	for _, pool := range d.pools {
		key, deployment := client.ObjectKey{Namespace: d.worker.Namespace, Name: machines.DeploymentName(d.worker.Namespace, pool.Name)}, &machinev1alpha1.MachineDeployment{}
		wanted := min(protected[key.Name], pool.Maximum)
		if wanted <= pool.Minimum {
			continue
		}
		if err := d.live.Get(ctx, key, deployment); err != nil {
			return fmt.Errorf("reading MachineDeployment %s: %w", key.Name, err)
		}
		if err := d.scale(ctx, deployment, max(wanted, deployment.Spec.Replicas)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Actuator) scale(ctx context.Context, deployment *machinev1alpha1.MachineDeployment, replicas int32) error {
	if deployment.Spec.Replicas == replicas {
		return nil
	}
	patch := client.MergeFrom(deployment.DeepCopy())
	deployment.Spec.Replicas = replicas
	if err := a.seed.Patch(ctx, deployment, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("scaling MachineDeployment %s: %w", deployment.Name, err)
	}
	return nil
}
