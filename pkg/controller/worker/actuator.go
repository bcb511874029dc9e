package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/journal"
)

// errNoMigration stops a migration before the destination seed allocates a second firewall and loses track of the first.
var errNoMigration = errors.New("this version cannot move a shoot's firewall to another seed; nothing was freed or allocated")

// seedAccess is the seed's API server.
type seedAccess struct {
	client client.Client
	// live bypasses the cache, for reads whose staleness could replace a machine.
	live client.Reader
}

// actuator adds the end of the firewall's life to Gardener's handling of machines.
type actuator struct {
	worker.Actuator

	seed     seedAccess
	recorder events.EventRecorder
}

// Delete frees the machines, and then the firewall through which they are drained.
func (a *actuator) Delete(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	// Gardener's deletion waits for machine-controller-manager to take up a class, in vain if there never was one.
	hasMachines, err := a.hasMachineObjects(ctx, w)
	if err != nil {
		return err
	}
	if hasMachines {
		if err := a.Actuator.Delete(ctx, log, w, cluster); err != nil {
			return err
		}
	}
	if err := a.seed.deleteUnusedClassSecrets(ctx, w.Namespace); err != nil {
		return err
	}
	deployment, err := firewall.Get(ctx, a.seed.live, w.Namespace)
	if err != nil {
		return err
	}
	if err := a.seed.deleteFirewall(ctx, log, w.Namespace); err != nil {
		return err
	}
	if deployment != nil {
		journal.For(a.recorder, w).Record(journal.FirewallDeleted, deployment.Name, "Deleted FirewallDeployment %s; every firewall of the shoot is freed", deployment.Name)
	}
	return nil
}

// Migrate refuses.
func (a *actuator) Migrate(context.Context, logr.Logger, *extensionsv1alpha1.Worker, *extensionscontroller.Cluster) error {
	return errNoMigration
}

// Restore refuses.
func (a *actuator) Restore(context.Context, logr.Logger, *extensionsv1alpha1.Worker, *extensionscontroller.Cluster) error {
	return errNoMigration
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
	return slices.ContainsFunc(credentials.Finalizers, func(finalizer string) bool {
		return strings.HasPrefix(finalizer, machinev1alpha1.GroupName+"/")
	}), nil
}
