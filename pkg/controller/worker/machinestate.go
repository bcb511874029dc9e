package worker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinecontroller "github.com/gardener/machine-controller-manager/pkg/util/provider/machinecontroller"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// annotationRevision orders the MachineSets of a MachineDeployment.
	annotationRevision = "deployment.kubernetes.io/revision"
	// annotationTerminating marks a Machine that was in deletion when its shoot left the seed.
	annotationTerminating = metalv1alpha1.GroupName + "/terminating"
	// annotationJoining marks a Machine that was no node yet when its shoot left the seed. Its bootstrap token may expire meanwhile.
	annotationJoining = metalv1alpha1.GroupName + "/joining"
)

// prepareMachinesForState annotates the Machines that are joining or in deletion. gardenlet stores the Machines next,
// without their status and deletion timestamp.
func (a *Actuator) prepareMachinesForState(ctx context.Context, namespace string) error {
	list := &machinev1alpha1.MachineList{}
	if err := a.live.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the Machines: %w", err)
	}
	for _, machine := range list.Items {
		isJoining := !protection.BecameNode(&machine)
		if machine.DeletionTimestamp == nil && !isJoining {
			continue
		}
		patch := client.MergeFrom(machine.DeepCopy())
		// Gardener drops a Machine that has neither this label nor a provider ID. It may have a server, if a reply was lost.
		metav1.SetMetaDataLabel(&machine.ObjectMeta, machinev1alpha1.NodeLabelKey, machine.Name)
		// Without the mark, its set would come back with a Machine too many, and might give up a healthy one.
		if machine.DeletionTimestamp != nil {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, annotationTerminating, "true")
		}
		if isJoining {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, annotationJoining, "true")
		}
		if err := a.seed.Patch(ctx, &machine, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("preparing Machine %s for the next seed: %w", machine.Name, err)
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

// hasProtected reports whether the state has a Machine that may not be freed without consent.
func hasProtected(state *shootstate.MachineState, settings protection.Settings) bool {
	for _, deployment := range state.MachineDeployments {
		if deployment != nil && slices.ContainsFunc(deployment.Machines, func(machine machinev1alpha1.Machine) bool {
			return settings.NeedsConsent(&machine, machine.Spec.ProviderID != "" && !metav1.HasAnnotation(machine.ObjectMeta, annotationJoining))
		}) {
			return true
		}
	}
	return false
}

func hasSets(deployment *shootstate.MachineDeploymentState) bool {
	return deployment != nil && len(deployment.MachineSets) > 0
}

// storedTemplate is the template that a MachineDeployment had in the old seed. Without it a pinned pool would lose its hash.
func storedTemplate(deployment *shootstate.MachineDeploymentState) machinev1alpha1.MachineTemplateSpec {
	if !hasSets(deployment) {
		return machinev1alpha1.MachineTemplateSpec{}
	}
	revision := func(set machinev1alpha1.MachineSet) int {
		number, _ := strconv.Atoi(set.Annotations[annotationRevision]) // None counts as the oldest.
		return number
	}
	latest := slices.MaxFunc(deployment.MachineSets, func(a, b machinev1alpha1.MachineSet) int { return cmp.Compare(revision(a), revision(b)) })
	template := latest.Spec.Template.DeepCopy()
	delete(template.Labels, machinev1alpha1.DefaultMachineDeploymentUniqueLabelKey)
	return *template
}

// removedPools returns the pools that the Shoot no longer has, but that still hold servers. They are restored so that
// their nodes are drained. Their classes copy the first pool's, but without user data, so they cannot allocate.
func (d *delegate) removedPools(workers []metal.Machine) []machines.Pool {
	var removed []machines.Pool
	for _, deployment := range slices.Sorted(maps.Keys(d.storedMachines.MachineDeployments)) {
		stored, name := d.storedMachines.MachineDeployments[deployment], strings.TrimPrefix(deployment, d.worker.Namespace+"-")
		if !hasSets(stored) || len(d.pools) == 0 || slices.ContainsFunc(d.pools, func(pool machines.Pool) bool { return pool.Name == name }) {
			continue
		}
		if slices.ContainsFunc(stored.Machines, func(machine machinev1alpha1.Machine) bool { return len(serversNamed(workers, machine.Name)) > 0 }) {
			pool := d.pools[0]
			pool.Name, pool.UserData, pool.LiveTemplate = name, nil, storedTemplate(stored)
			pool.Hash = machines.HashOf(pool.LiveClass())
			removed = append(removed, pool)
		}
	}
	return removed
}

func serversNamed(workers []metal.Machine, name string) []metal.Machine {
	return slices.DeleteFunc(slices.Clone(workers), func(worker metal.Machine) bool { return worker.Name != name })
}

// restorePool brings a pool back as it was in the old seed. The reconcile that follows applies what has changed since.
func (d *delegate) restorePool(ctx context.Context, pool machines.Pool, stored *shootstate.MachineDeploymentState, workers []metal.Machine) error {
	if err := d.restoreClasses(ctx, pool, stored); err != nil {
		return err
	}
	for _, machine := range stored.Machines {
		if err := d.restoreMachine(ctx, machine.DeepCopy(), serversNamed(workers, machine.Name)); err != nil {
			return fmt.Errorf("restoring Machine %s: %w", machine.Name, err)
		}
	}
	for _, set := range stored.MachineSets {
		restored := set.DeepCopy()
		delete(restored.Annotations, annotationHandover)
		if err := d.seed.Create(ctx, restored); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("restoring MachineSet %s: %w", set.Name, err)
		}
	}
	wanted := pool.Deployment()
	return client.IgnoreAlreadyExists(d.seed.Create(ctx, &machinev1alpha1.MachineDeployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.worker.Namespace, Name: wanted.Name, Labels: map[string]string{v1beta1constants.LabelWorkerPool: pool.Name}},
		Spec: machinev1alpha1.MachineDeploymentSpec{
			Replicas:                     stored.Replicas,
			Selector:                     &metav1.LabelSelector{MatchLabels: map[string]string{worker.LabelKeyMachineDeploymentName: wanted.Name}},
			Template:                     storedTemplate(stored),
			Strategy:                     wanted.Strategy,
			MinReadySeconds:              stored.MachineSets[0].Spec.MinReadySeconds,
			AutoPreserveFailedMachineMax: wanted.AutoPreserveFailedMachineMax,
		},
	}))
}

// restoreClasses writes the classes that the pool had in the old seed, also the former ones of an interrupted roll. A Machine
// without its class is never freed. All get the pool's current content but their own hardware, so that an edit is still checked.
func (d *delegate) restoreClasses(ctx context.Context, pool machines.Pool, stored *shootstate.MachineDeploymentState) error {
	hashes := sets.New(machines.HashOf(storedTemplate(stored).Spec.Class.Name))
	for _, machine := range stored.Machines {
		hashes.Insert(machines.HashOf(machine.Spec.Class.Name))
	}
	for _, pool.Hash = range sets.List(hashes) {
		if err := d.applyClass(ctx, withStoredHardware(pool, stored)); err != nil {
			return err
		}
	}
	return nil
}

// restoreMachine creates a Machine with the phase that fits its server:
//   - Unknown if it has a server. It has the health timeout to become Running with its node.
//   - Failed if it was in deletion or has lost its server, so that its set removes it.
//   - None if it was joining, so that its creation timeout starts again.
func (d *delegate) restoreMachine(ctx context.Context, machine *machinev1alpha1.Machine, servers []metal.Machine) error {
	hasServer, err := d.bindServer(ctx, machine, servers)
	if err != nil {
		return err
	}
	// The creation timeout counts anew, so an extension for the wait in the old seed would only prolong it.
	if metav1.HasAnnotation(machine.ObjectMeta, machineclass.AnnotationServerWait) {
		delete(machine.Annotations, machineclass.AnnotationServerWait)
		delete(machine.Annotations, machinev1alpha1.AnnotationKeyMachineEffectiveCreationTimeout)
	}
	var phase machinev1alpha1.MachinePhase
	switch {
	case metav1.HasAnnotation(machine.ObjectMeta, annotationTerminating), !hasServer && machine.Spec.ProviderID != "":
		phase = machinev1alpha1.MachineFailed
		// With the label, a node that is still ready would make the Machine Running again. The deletion finds the node by itself.
		delete(machine.Labels, machinev1alpha1.NodeLabelKey)
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, machineutils.MachinePriority, "1")
		// A preserved Machine would go last, whatever its priority.
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, machineutils.PreserveMachineAnnotationKey, machineutils.PreserveMachineAnnotationValueFalse)
	case metav1.HasAnnotation(machine.ObjectMeta, annotationJoining):
		delete(machine.Annotations, annotationJoining)
	case hasServer:
		phase = machinev1alpha1.MachineUnknown
		metav1.SetMetaDataLabel(&machine.ObjectMeta, machinev1alpha1.NodeLabelKey, machine.Name)
	}
	// A set may delete the Machine before the driver has added its finalizer, and the server would then stay allocated.
	machine.Finalizers = []string{machinecontroller.MCMFinalizerName}
	if err := d.seed.Create(ctx, machine); client.IgnoreAlreadyExists(err) != nil || phase == "" {
		return client.IgnoreAlreadyExists(err)
	}

	patch, now := client.MergeFrom(machine.DeepCopy()), metav1.Now()
	machine.Status.CurrentStatus = machinev1alpha1.CurrentStatus{Phase: phase, LastUpdateTime: now}
	machine.Status.LastOperation = machinev1alpha1.LastOperation{
		Type: machinev1alpha1.MachineOperationHealthCheck, State: machinev1alpha1.MachineStateProcessing, Description: "Restored from another seed", LastUpdateTime: now,
	}
	return d.seed.Status().Patch(ctx, machine, patch)
}

// bindServer reports whether the Machine has a server, and fills in the provider ID if only its name leads to one.
func (d *delegate) bindServer(ctx context.Context, machine *machinev1alpha1.Machine, sameName []metal.Machine) (bool, error) {
	if id := machine.Spec.ProviderID; id != "" {
		if slices.ContainsFunc(sameName, func(server metal.Machine) bool { return server.HasProviderID(id) }) {
			return true, nil
		}
		// A server that has lost the driver's tag is not among those of the same name, but still is the Machine's.
		if _, held, err := d.api.Worker(ctx, d.shoot.Owner, metal.MachineIDOf(id), machine.Name); held || err != nil {
			return held, err
		}
	}
	if len(sameName) > 0 {
		machine.Spec.ProviderID = sameName[0].ProviderID(d.shoot.Owner)
	}
	return len(sameName) > 0, nil
}
