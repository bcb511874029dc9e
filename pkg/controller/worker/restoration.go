package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/errorcode"
)

// annotationRevision orders the MachineSets of a MachineDeployment.
const annotationRevision = "deployment.kubernetes.io/revision"

// Restore brings the firewall back before the machines. machine-controller-manager takes a restored Machine for a new
// one, and wipes it if its node is not ready within the creation timeout.
func (a *actuator) Restore(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	return a.explainShortage(ctx, w, cluster, a.restore(ctx, log, w, cluster))
}

func (a *actuator) restore(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	d, err := a.newDelegate(ctx, w, cluster)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		d.holdMachineManager, d.reconcileFirewall, d.waitForServingFirewall, d.checkWorkersAreKnown, d.restoreFormerClasses,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if len(d.storedMachines.MachineDeployments) > 0 {
		return a.Actuator.Restore(ctx, log, w, cluster)
	}

	// Without a state, Gardener's actuator would ask the garden for one.
	if !extensionscontroller.IsHibernated(cluster) {
		if err := kubernetesutils.ScaleDeployment(ctx, a.seed.client, d.machineManager(), 1); err != nil {
			return fmt.Errorf("starting machine-controller-manager: %w", err)
		}
	}
	return a.Actuator.Reconcile(ctx, log, w, cluster)
}

func (d *delegate) machineManager() client.ObjectKey {
	return client.ObjectKey{Namespace: d.worker.Namespace, Name: v1beta1constants.DeploymentNameMachineControllerManager}
}

// holdMachineManager stops one that gardenlet has started early, as it does for a shoot that was waking up. It would
// free the workers whose Machines are not back yet. The MachineDeployments come back last.
func (d *delegate) holdMachineManager(ctx context.Context) error {
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := d.seed.live.List(ctx, deployments, client.InNamespace(d.worker.Namespace), client.Limit(1)); err != nil || len(deployments.Items) > 0 {
		return err
	}
	return untilDone(ctx, stepTimeout, func(ctx context.Context) error {
		manager := &appsv1.Deployment{}
		if err := d.seed.live.Get(ctx, d.machineManager(), manager); err != nil || (ptr.Deref(manager.Spec.Replicas, 1) == 0 && manager.Status.Replicas == 0) {
			return client.IgnoreNotFound(err)
		}
		return cmp.Or(kubernetesutils.ScaleDeployment(ctx, d.seed.client, d.machineManager(), 0), errors.New("waiting for machine-controller-manager to stop"))
	})
}

func (d *delegate) waitForServingFirewall(ctx context.Context) error {
	if extensionscontroller.IsHibernationEnabled(d.cluster) {
		return nil
	}
	return untilDone(ctx, installationTimeout, func(ctx context.Context) error {
		firewalls, err := firewall.List(ctx, d.seed.live, d.shoot.Namespace)
		return cmp.Or(err, checkOneIsReady(firewalls))
	})
}

// restoreFormerClasses lets a roll go on that the migration has interrupted: a Machine without its class is never freed.
// They get the pool's current content, and Gardener removes them after the roll.
func (d *delegate) restoreFormerClasses(ctx context.Context) error {
	for _, pool := range d.pools {
		name := machines.DeploymentName(d.worker.Namespace, pool.Name)
		stored, classes := ptr.Deref(d.storedMachines.MachineDeployments[name], shootstate.MachineDeploymentState{}), sets.New[string]()
		for _, machine := range stored.Machines {
			classes.Insert(machine.Spec.Class.Name)
		}
		for _, class := range sets.List(classes.Delete(pool.ClassName())) {
			pool.Hash = strings.TrimPrefix(class, name+"-")
			if err := d.seed.applyClass(ctx, pool); err != nil {
				return fmt.Errorf("worker pool %s: %w", pool.Name, err)
			}
		}
	}
	return nil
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

// storedTemplate is the template that a MachineDeployment had in the old seed. Without it a pinned pool would lose its hash.
func storedTemplate(deployment *shootstate.MachineDeploymentState) machinev1alpha1.MachineTemplateSpec {
	if deployment == nil || len(deployment.MachineSets) == 0 {
		return machinev1alpha1.MachineTemplateSpec{}
	}
	revision := func(set machinev1alpha1.MachineSet) int {
		number, _ := strconv.Atoi(set.Annotations[annotationRevision]) // None counts as the oldest.
		return number
	}
	latest := slices.MaxFunc(deployment.MachineSets, func(a, b machinev1alpha1.MachineSet) int { return cmp.Compare(revision(a), revision(b)) })
	return latest.Spec.Template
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
