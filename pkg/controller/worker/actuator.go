package worker

import (
	"context"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
)

// seedAccess is the seed's API server.
type seedAccess struct {
	client client.Client
	// live bypasses the cache, for reads whose staleness could replace a machine.
	live client.Reader
}

// infrastructure returns the shoot's Infrastructure, which holds the firewalls' state.
func (s seedAccess) infrastructure(ctx context.Context, cluster *extensionscontroller.Cluster) (*extensionsv1alpha1.Infrastructure, error) {
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: cluster.ObjectMeta.Name, Name: cluster.Shoot.Name}, infrastructure); err != nil {
		return nil, fmt.Errorf("reading the Infrastructure: %w", err)
	}
	return infrastructure, nil
}

// actuator adds the firewall to Gardener's handling of machines.
type actuator struct {
	worker.Actuator
	*delegateFactory
}

// Reconcile adds the numbers to a failure for want of servers.
func (a *actuator) Reconcile(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	return a.explainShortage(ctx, w, cluster, a.Actuator.Reconcile(ctx, log, w, cluster))
}

// Delete frees the machines, and then the firewall through which they are drained.
func (a *actuator) Delete(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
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
	if err := a.seed.deleteUnusedClassSecrets(ctx, w.Namespace); err != nil {
		return err
	}
	return a.freeFirewalls(ctx, w, cluster)
}

// ForceDelete removes the firewall objects, whose manager would wait for metal-api. It frees nothing.
func (a *actuator) ForceDelete(ctx context.Context, _ logr.Logger, w *extensionsv1alpha1.Worker, _ *extensionscontroller.Cluster) error {
	return a.seed.releaseFirewalls(ctx, w.Namespace, func(ctx context.Context, _ *firewallObjects) error {
		// The manager is being removed as well, and its webhooks would refuse every change.
		return firewallmanager.DeleteWebhooks(ctx, a.seed.client, w.Namespace)
	})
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
