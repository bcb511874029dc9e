package controlplane

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/errorcode"
)

// actuator gathers the facts once for all of the generic actuator's charts.
type actuator struct {
	controlplane.Actuator

	seed    client.Client
	events  events.EventRecorder
	options Options
}

// factsKey carries the facts through the generic actuator, which hands its values provider nothing else of ours.
type factsKey struct{}

// Reconcile tolerates a mistake in the configuration of a shoot that is being deleted. Gardener reconciles the
// ControlPlane first, and by then the Shoot can no longer be edited.
func (a *actuator) Reconcile(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (bool, error) {
	requeue, err := a.reconcile(ctx, log, controlPlane, cluster)
	if errorcode.IsConfiguration(err) && cluster.Shoot != nil && cluster.Shoot.DeletionTimestamp != nil {
		log.Info("Leaving the control plane as it is for the shoot's deletion", "reason", err.Error())
		return false, nil
	}
	return requeue, err
}

// Restore deploys everything anew.
func (a *actuator) Restore(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (bool, error) {
	return a.Reconcile(ctx, log, controlPlane, cluster)
}

func (a *actuator) reconcile(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (bool, error) {
	f, err := a.gatherFacts(ctx, controlPlane, cluster)
	if err != nil {
		return false, err
	}
	requeue, err := a.Actuator.Reconcile(context.WithValue(ctx, factsKey{}, f), log, controlPlane, cluster)
	if err != nil {
		return false, err
	}
	a.reportStorage(controlPlane, f)
	return requeue, a.demoteAbandonedClasses(ctx, f)
}
