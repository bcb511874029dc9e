package controlplane

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/errorcode"
)

type actuator struct {
	controlplane.Actuator
}

// Reconcile tolerates a mistake in the configuration of a shoot that is being deleted. Gardener reconciles the
// ControlPlane first, and by then the Shoot can no longer be edited.
func (a actuator) Reconcile(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (bool, error) {
	requeue, err := a.Actuator.Reconcile(ctx, log, controlPlane, cluster)
	if errorcode.IsConfiguration(err) && cluster.Shoot != nil && cluster.Shoot.DeletionTimestamp != nil {
		log.Info("Leaving the control plane as it is for the shoot's deletion", "reason", err.Error())
		return false, nil
	}
	return requeue, err
}
