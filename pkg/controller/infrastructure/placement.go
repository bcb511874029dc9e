package infrastructure

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

func (a *actuator) recordPlacement(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure, s *shoot.Shoot) error {
	if _, _, recorded := shoot.RecordedPlacement(infrastructure); recorded {
		return nil
	}
	patch := client.MergeFrom(infrastructure.DeepCopy())
	s.RecordPlacement(infrastructure)
	if err := a.seed.Patch(ctx, infrastructure, patch); err != nil {
		return fmt.Errorf("recording the project and partition: %w", err)
	}
	return nil
}

// shootToReconcile refuses a shoot that has moved.
func shootToReconcile(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) (*shoot.Shoot, error) {
	s, err := shoot.ForInfrastructure(cluster, infrastructure)
	if err != nil {
		return nil, err
	}
	return s, s.CheckPlacement(infrastructure)
}
