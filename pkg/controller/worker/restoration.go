package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/errorcode"
)

// annotationRevision orders the MachineSets of a MachineDeployment.
const annotationRevision = "deployment.kubernetes.io/revision"

// Restore brings the firewall back before the machines, whose manager starts with them.
func (a *actuator) Restore(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	d, err := a.newDelegate(ctx, w, cluster)
	if err != nil {
		return err
	}
	if err := d.reconcileFirewall(ctx); err != nil {
		return err
	}
	if err := d.checkWorkersAreKnown(ctx); err != nil {
		return err
	}
	if len(d.storedMachines.MachineDeployments) > 0 {
		return a.Actuator.Restore(ctx, log, w, cluster)
	}

	// Without a state, Gardener's actuator would ask the garden for one.
	if !extensionscontroller.IsHibernated(cluster) {
		key := client.ObjectKey{Namespace: w.Namespace, Name: v1beta1constants.DeploymentNameMachineControllerManager}
		if err := kubernetesutils.ScaleDeployment(ctx, a.seed.client, key, 1); err != nil {
			return fmt.Errorf("starting machine-controller-manager: %w", err)
		}
	}
	return a.Reconcile(ctx, log, w, cluster)
}

func storedMachines(w *extensionsv1alpha1.Worker) (*shootstate.MachineState, error) {
	if w.Status.State == nil || v1beta1helper.ComputeOperationType(w.ObjectMeta, w.Status.LastOperation) != gardencorev1beta1.LastOperationTypeRestore {
		return &shootstate.MachineState{}, nil
	}
	state, err := shootstate.UnmarshalMachineState(w.Status.State.Raw)
	if err != nil {
		return nil, fmt.Errorf("status.state: %w", err)
	}
	return state, nil
}

// storedClass is the class that a MachineDeployment had in the old seed. Without it a pinned pool would lose its hash.
func storedClass(deployment *shootstate.MachineDeploymentState) string {
	if deployment == nil || len(deployment.MachineSets) == 0 {
		return ""
	}
	revision := func(set machinev1alpha1.MachineSet) int {
		number, _ := strconv.Atoi(set.Annotations[annotationRevision]) // None counts as the oldest.
		return number
	}
	latest := slices.MaxFunc(deployment.MachineSets, func(a, b machinev1alpha1.MachineSet) int { return cmp.Compare(revision(a), revision(b)) })
	return latest.Spec.Template.Spec.Class.Name
}

// checkWorkersAreKnown stops a restore that has lost the machines' state. Orphan collection would wipe every node.
func (d *delegate) checkWorkersAreKnown(ctx context.Context) error {
	for _, deployment := range d.storedMachines.MachineDeployments {
		if deployment != nil && len(deployment.Machines) > 0 {
			return nil
		}
	}
	known := &machinev1alpha1.MachineList{}
	if err := d.seed.live.List(ctx, known, client.InNamespace(d.worker.Namespace), client.Limit(1)); err != nil || len(known.Items) > 0 {
		return err
	}
	workers, err := d.api.Workers(ctx, d.shoot.Cluster)
	if err != nil {
		return fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	if len(workers) > 0 {
		return errorcode.Errorf(gardencorev1beta1.ErrorInfraDependencies,
			"%d worker(s) with the tag %s are allocated, such as %s (machine %s), but the Worker's status.state has no machines, so they would be wiped; "+
				"put the machine-state back into the ShootState or free them, and retry", len(workers), d.shoot.Cluster.Tag(), workers[0].Name, workers[0].ID)
	}
	return nil
}
