package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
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

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// Restore brings back the firewall and the machine objects, and only then starts machine-controller-manager. Gardener's
// own Restore would have servers wiped: it loses the template's annotations, which rolls the pool, and leaves the Machines
// without a phase, so that the creation timeout applies to running nodes.
func (a *Actuator) Restore(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	if err := a.restore(ctx, w, cluster); err != nil {
		return a.explainServers(ctx, w, cluster, a.explainShortage(ctx, w, cluster, err))
	}
	// Gardener allows no edit and no deletion until a restore has ended, so a protected node must not block it. The
	// next reconcile reports the node. Reconcile's own check is not enough here: it trusts the Machines' marks from the
	// old seed, which no driver updates in a hibernated shoot.
	if shoot.PhaseOf(cluster.Shoot).WantsHibernation() {
		if stored, err := storedMachines(w); err != nil || hasProtected(stored, a.protectionOf(ctx, cluster.Shoot, w.Namespace)) {
			return err
		}
	}
	return a.Reconcile(ctx, log, w, cluster)
}

// restoreMayEndEarly reports whether held nodes and refused pools are no reason to fail. It reads the Shoot's operation and
// not the Worker's, because a plain reconcile of the Worker may follow its restore before gardenlet has seen the success.
func restoreMayEndEarly(cluster *extensionscontroller.Cluster) bool {
	last := cluster.Shoot.Status.LastOperation
	return last != nil && last.Type == gardencorev1beta1.LastOperationTypeRestore &&
		(shoot.PhaseOf(cluster.Shoot).WantsHibernation() || !shoot.IsPreparingRotation(cluster.Shoot))
}

func (a *Actuator) restore(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	if err := a.restoreRecords(ctx, w); err != nil {
		return err
	}
	d, err := a.newDelegate(ctx, w, cluster)
	if err != nil {
		return err
	}
	restored, err := deploymentNames(ctx, a.live, w.Namespace)
	if err != nil {
		return err
	}
	// A pool's MachineDeployment comes back last. From then on the state is outdated, and a retry must not apply it again.
	isRestored := func(pool machines.Pool) bool { return restored.Has(machines.DeploymentName(w.Namespace, pool.Name)) }
	if !slices.ContainsFunc(d.pools, isRestored) || slices.ContainsFunc(d.pools, func(pool machines.Pool) bool {
		name := machines.DeploymentName(w.Namespace, pool.Name)
		return (hasSets(d.storedMachines.MachineDeployments[name]) || len(d.storedMachines.MachineDeployments) == 0) && !restored.Has(name)
	}) {
		if err := d.restoreMissing(ctx, restored); err != nil {
			return err
		}
	}
	if err := d.waitForCachedDeployments(ctx, w.Namespace); err != nil || shoot.PhaseOf(cluster.Shoot).IsHibernated() {
		return err
	}
	if err := kubernetesutils.ScaleDeployment(ctx, a.seed, d.machineControllerManagerKey(), 1); err != nil {
		return fmt.Errorf("starting machine-controller-manager: %w", err)
	}
	return nil
}

func (d *delegate) restoreMissing(ctx context.Context, restored sets.Set[string]) error {
	// gardenlet may retry its flow during the wait for the firewall, which starts machine-controller-manager again.
	for _, step := range []func(context.Context) error{d.stopMachineControllerManager, d.reconcileFirewall, d.firewalls.WaitUntilServing, d.stopMachineControllerManager} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	workers, err := d.api.Workers(ctx, d.shoot.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	if err := surplus.CheckSearch(ctx, d.api, d.shoot.Owner, workers, d.storedServers()); err != nil {
		return err
	}
	workers = slices.DeleteFunc(workers, func(worker metal.Machine) bool { return !worker.IsAllocatedFor(d.worker.Namespace) })
	if err := d.checkWorkersAreKnown(ctx, workers); err != nil {
		return err
	}
	if shoot.PhaseOf(d.cluster.Shoot).WantsHibernation() && !hasProtected(d.storedMachines, d.protectionOf(ctx, d.cluster.Shoot, d.worker.Namespace)) {
		if err := d.finishHibernation(ctx, workers); err != nil {
			return err
		}
	}
	for _, pool := range slices.Concat(d.removedPools(workers), d.pools) {
		name := machines.DeploymentName(d.worker.Namespace, pool.Name)
		if stored := d.storedMachines.MachineDeployments[name]; hasSets(stored) && !restored.Has(name) {
			if err := d.restorePool(ctx, pool, stored, workers); err != nil {
				return fmt.Errorf("restoring worker pool %s: %w", pool.Name, err)
			}
		}
	}
	return nil
}

func (d *delegate) storedServers() (servers []surplus.Server) {
	for _, deployment := range d.storedMachines.MachineDeployments {
		for _, machine := range ptr.Deref(deployment, shootstate.MachineDeploymentState{}).Machines {
			if id := machine.Spec.ProviderID; id != "" {
				servers = append(servers, surplus.Server{ID: metal.MachineIDOf(id), Name: machine.Name})
			}
		}
	}
	return servers
}

func (d *delegate) machineControllerManagerKey() client.ObjectKey {
	return client.ObjectKey{Namespace: d.worker.Namespace, Name: v1beta1constants.DeploymentNameMachineControllerManager}
}

// stopMachineControllerManager scales machine-controller-manager down if gardenlet has started it early, as it does for
// a shoot that was waking up. It would act on pools that are only half restored.
func (d *delegate) stopMachineControllerManager(ctx context.Context) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		deployment := &appsv1.Deployment{}
		if err := d.live.Get(ctx, d.machineControllerManagerKey(), deployment); err != nil || (ptr.Deref(deployment.Spec.Replicas, 1) == 0 && deployment.Status.Replicas == 0) {
			return client.IgnoreNotFound(err)
		}
		return cmp.Or(kubernetesutils.ScaleDeployment(ctx, d.seed, d.machineControllerManagerKey(), 0), errors.New("waiting for machine-controller-manager to stop"))
	})
}

// checkWorkersAreKnown stops a restore whose state is lost, or older than some of the workers.
func (d *delegate) checkWorkersAreKnown(ctx context.Context, workers []metal.Machine) error {
	live := &machinev1alpha1.MachineList{}
	if err := d.live.List(ctx, live, client.InNamespace(d.worker.Namespace)); err != nil {
		return fmt.Errorf("listing the Machines: %w", err)
	}
	known := live.Items
	for _, deployment := range d.storedMachines.MachineDeployments {
		if hasSets(deployment) {
			known = append(known, deployment.Machines...)
		}
	}
	var unknown []string
	for _, worker := range workers {
		if !slices.ContainsFunc(known, func(machine machinev1alpha1.Machine) bool { return machine.Name == worker.Name }) {
			unknown = append(unknown, fmt.Sprintf("%s (server %s)", worker.Name, worker.ID))
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return errorcode.Errorf(gardencorev1beta1.ErrorInfraDependencies,
		"the Worker's status.state has no Machine for %d worker(s) that metal-api holds for this shoot: %s. Nothing was freed. "+
			"Put the newest machine-state back into the ShootState, and let Gardener copy it anew with `kubectl -n %s patch worker %s --subresource=status --type=merge -p '{\"status\":{\"state\":null}}'`. "+
			"Without one, either keep each server as a node that Gardener does not manage, by removing its tag %s=%s, "+
			"or free it with `metalctl machine delete`, which wipes its disks. Then retry",
		len(unknown), excerpt.List(unknown, ", "), d.worker.Namespace, d.worker.Name, metal.TagKeyNamespace, d.worker.Namespace)
}

// waitForCachedDeployments is needed because Gardener's actuator reads the cache. It would reset the replicas and the
// template's annotations of a MachineDeployment that it does not find there.
func (a *Actuator) waitForCachedDeployments(ctx context.Context, namespace string) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		live, liveErr := deploymentNames(ctx, a.live, namespace)
		cached, err := deploymentNames(ctx, a.seed, namespace)
		if err := cmp.Or(liveErr, err); err != nil || cached.IsSuperset(live) {
			return err
		}
		return errors.New("waiting for the restored MachineDeployments to reach the cache")
	})
}

func deploymentNames(ctx context.Context, seed client.Reader, namespace string) (sets.Set[string], error) {
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := seed.List(ctx, deployments, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the MachineDeployments: %w", err)
	}
	names := sets.New[string]()
	for _, deployment := range deployments.Items {
		names.Insert(deployment.Name)
	}
	return names, nil
}
