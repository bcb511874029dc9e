package worker

import (
	"context"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// Delete frees the machines, and then the firewall through which they are drained.
func (a *actuator) Delete(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	s, api, err := a.connectAsAllocated(ctx, w, cluster)
	if err != nil {
		return err
	}
	if err := a.checkDeletionIsAllowed(ctx, w, cluster); err != nil {
		return err
	}
	if err := a.deleteMachines(ctx, log, w, cluster); err != nil {
		return err
	}
	// Only the Shoot's own deletion gives up the servers that have no Machine.
	if s != nil && cluster.Shoot.DeletionTimestamp != nil {
		if err := surplus.FreeAll(ctx, api, s.Owner, w.Namespace, events.For(a.recorder, w)); err != nil {
			return err
		}
	}
	return a.firewallsOf(w, cluster).Delete(ctx, s, api)
}

// connectAsAllocated returns nil for a shoot that never allocated anything. It fails at the wrong installation, before the
// managers take its empty answers for the truth and drop their objects.
func (a *actuator) connectAsAllocated(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (*shoot.Shoot, *metal.Client, error) {
	infrastructure, err := firewall.GetInfrastructure(ctx, a.seed.live, cluster)
	if err != nil {
		return nil, nil, client.IgnoreNotFound(err)
	}
	s, err := shoot.AsAllocated(cluster, infrastructure)
	if s == nil {
		return nil, nil, err
	}
	api, err := s.Connect(ctx, a.seed.client, a.connector, w.Spec.SecretRef)
	if err == nil && shoot.MayHoldResources(infrastructure) {
		err = api.CheckInstallation(ctx, s.Owner)
	}
	return s, api, err
}

func (a *actuator) deleteMachines(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	// Gardener's deletion waits for machine-controller-manager to take up a class, in vain if there never was one.
	hasMachines, err := a.hasMachineObjects(ctx, w)
	if err != nil {
		return err
	}
	if hasMachines {
		err = a.Actuator.Delete(ctx, log, w, cluster)
	} else {
		// An earlier attempt may have ended between the classes and their secrets.
		err = a.seed.client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(w.Namespace),
			client.MatchingLabels{v1beta1constants.GardenerPurpose: v1beta1constants.GardenPurposeMachineClass})
	}
	if err != nil {
		return err
	}
	return a.seed.deleteUnusedClassSecrets(ctx, w.Namespace)
}

// hasMachineObjects reports whether machine-controller-manager still has anything to clean up.
func (a *actuator) hasMachineObjects(ctx context.Context, w *extensionsv1alpha1.Worker) (bool, error) {
	for _, list := range []client.ObjectList{
		&machinev1alpha1.MachineClassList{},
		&machinev1alpha1.MachineDeploymentList{},
		&machinev1alpha1.MachineSetList{},
		&machinev1alpha1.MachineList{},
	} {
		if err := a.seed.live.List(ctx, list, client.InNamespace(w.Namespace), client.Limit(1)); err != nil {
			return false, fmt.Errorf("listing the machine objects: %w", err)
		}
		if meta.LenList(list) > 0 {
			return true, nil
		}
	}
	credentials := &corev1.Secret{}
	if err := a.seed.live.Get(ctx, client.ObjectKey{Namespace: w.Spec.SecretRef.Namespace, Name: w.Spec.SecretRef.Name}, credentials); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the credentials secret: %w", err)
	}
	return slices.ContainsFunc(credentials.Finalizers, isMachineFinalizer), nil
}

// deletionDelegate frees the machines through the classes that allocated them. It does not read the Shoot: a mistake
// there can no longer be mended, and with another project the driver would find no machine and report success.
type deletionDelegate struct {
	// The generic actuator calls only the methods below during a deletion.
	genericactuator.WorkerDelegate

	seed      seedAccess
	namespace string
	cluster   *extensionscontroller.Cluster
}

// DeployMachineClasses brings only the way to metal-api up to date.
func (d *deletionDelegate) DeployMachineClasses(ctx context.Context) error {
	return d.seed.refreshClassSecrets(ctx, d.namespace, d.cluster, nil)
}

// PreDeleteHook has nothing to do.
func (*deletionDelegate) PreDeleteHook(context.Context) error { return nil }

// PostDeleteHook has nothing to do: the actuator frees the firewall, also for a Worker without machines.
func (*deletionDelegate) PostDeleteHook(context.Context) error { return nil }
