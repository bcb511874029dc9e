package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/ipuse"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/teardown"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// Delete frees the machines, and then the firewall through which they are drained.
func (a *Actuator) Delete(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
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
	// Servers without a Machine are freed only if the Shoot itself is deleted, and not just its Worker.
	if s != nil && cluster.Shoot.DeletionTimestamp != nil {
		releaser := ipuse.Releaser{Log: log, Events: events.For(a.recorder, w), API: api, Owner: s.Owner}
		if err := (teardown.Teardown{Releaser: releaser}).FreeWorkers(ctx, w.Namespace); err != nil {
			return err
		}
	}
	return a.firewallsOf(w, cluster).Delete(ctx, s, api)
}

// connectAsAllocated returns nil for a shoot that never allocated anything. It fails if the endpoint leads to another
// installation. The driver and firewall-controller-manager would find nothing there, and leak the servers.
func (a *Actuator) connectAsAllocated(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (*shoot.Shoot, *metal.Client, error) {
	infrastructure, err := firewall.GetInfrastructure(ctx, a.live, cluster)
	if err != nil {
		return nil, nil, client.IgnoreNotFound(err)
	}
	s, err := shoot.AsAllocated(cluster, infrastructure)
	if s == nil {
		return nil, nil, err
	}
	api, err := s.Connect(ctx, a.seed, a.options.Metal, w.Spec.SecretRef)
	if err == nil && shoot.MayHoldResources(infrastructure) {
		err = api.CheckInstallation(ctx, s.Owner)
	}
	return s, api, err
}

func (a *Actuator) deleteMachines(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	// Gardener's Delete waits until machine-controller-manager has put its finalizer on the credentials. That never
	// happens without a MachineClass, so it is skipped then.
	hasMachines, err := a.hasMachineObjects(ctx, w)
	if err != nil {
		return err
	}
	if hasMachines {
		err = a.generic.Delete(ctx, log, w, cluster)
	} else {
		// An earlier attempt may have ended between the classes and their secrets.
		err = a.seed.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(w.Namespace),
			client.MatchingLabels{v1beta1constants.GardenerPurpose: v1beta1constants.GardenPurposeMachineClass})
	}
	if err != nil {
		return err
	}
	return a.deleteUnusedClassSecrets(ctx, w.Namespace)
}

// hasMachineObjects reports whether machine-controller-manager still has anything to clean up.
func (a *Actuator) hasMachineObjects(ctx context.Context, w *extensionsv1alpha1.Worker) (bool, error) {
	for _, list := range []client.ObjectList{
		&machinev1alpha1.MachineClassList{},
		&machinev1alpha1.MachineDeploymentList{},
		&machinev1alpha1.MachineSetList{},
		&machinev1alpha1.MachineList{},
	} {
		if exist, err := kubernetesutils.ResourcesExist(ctx, a.live, list, a.seed.Scheme(), client.InNamespace(w.Namespace)); exist || err != nil {
			return exist, err
		}
	}
	credentials := &corev1.Secret{}
	if err := a.live.Get(ctx, client.ObjectKey{Namespace: w.Spec.SecretRef.Namespace, Name: w.Spec.SecretRef.Name}, credentials); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the credentials secret: %w", err)
	}
	return slices.ContainsFunc(credentials.Finalizers, isMachineFinalizer), nil
}

// errInDeletion stops the generic actuator if it ever calls a method of its reconcile for a Worker in deletion.
var errInDeletion = errors.New("the Worker is being deleted")

// deletionDelegate has the machines freed through the classes that allocated them. It does not render the Shoot: a mistake
// there can no longer be corrected, and with another project the driver would find no machine and report success.
type deletionDelegate struct {
	noDeleteHooks

	actuator  *Actuator
	namespace string
	cluster   *extensionscontroller.Cluster
}

// DeployMachineClasses only updates metal-api's endpoint in the classes' secrets.
func (d *deletionDelegate) DeployMachineClasses(ctx context.Context) error {
	return d.actuator.refreshClassSecrets(ctx, d.namespace, d.cluster, nil)
}

func (*deletionDelegate) PreReconcileHook(context.Context) error          { return errInDeletion }
func (*deletionDelegate) UpdateMachineImagesStatus(context.Context) error { return errInDeletion }
func (*deletionDelegate) PostReconcileHook(context.Context) error         { return errInDeletion }
func (*deletionDelegate) GenerateMachineDeployments(context.Context) (worker.MachineDeployments, error) {
	return nil, errInDeletion
}

// noDeleteHooks has empty hooks. Our Delete frees the firewall itself, because the generic actuator is not called for
// a Worker without machines.
type noDeleteHooks struct{}

func (noDeleteHooks) PreDeleteHook(context.Context) error  { return nil }
func (noDeleteHooks) PostDeleteHook(context.Context) error { return nil }
