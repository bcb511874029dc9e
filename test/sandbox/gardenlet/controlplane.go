package gardenlet

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/controlplane"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

func (s *Shoot) controlPlane() extension {
	spec := s.manifests.Shoot.Spec
	return extension{
		kind:   extensionsv1alpha1.ControlPlaneResource,
		object: &extensionsv1alpha1.ControlPlane{ObjectMeta: s.meta(s.Name)},
		client: s.seed.Client,
		state:  s.restoredState(),
		deployer: controlplane.New(s.seed.Logr(), s.seed.Client, &controlplane.Values{
			Namespace:                    s.Namespace,
			Name:                         s.Name,
			Type:                         spec.Provider.Type,
			ProviderConfig:               spec.Provider.ControlPlaneConfig,
			Region:                       spec.Region,
			InfrastructureProviderStatus: s.infrastructureStatus,
		}, steps.Interval, deployerTimeout, deployerTimeout),
	}
}

func (s *Shoot) reconcileControlPlane(ctx context.Context) error {
	return s.controlPlane().reconcile(ctx)
}

// reconcileControlPlaneForDeletion gives a ControlPlane that exists the chance to run what the deletion needs.
func (s *Shoot) reconcileControlPlaneForDeletion(ctx context.Context) error {
	resource := s.controlPlane()
	if err := resource.get(ctx); err != nil || resource.object.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(err)
	}
	return resource.reconcile(ctx)
}

func (s *Shoot) deleteControlPlane(ctx context.Context) error {
	if err := s.controlPlane().delete(ctx); err != nil {
		return err
	}
	// Those without a class need the shoot's API server, which goes next.
	return steps.WaitFor(ctx, "the shoot's ManagedResources to be deleted", func(ctx context.Context) error {
		resources := &resourcesv1alpha1.ManagedResourceList{}
		if err := s.seed.Client.List(ctx, resources, client.InNamespace(s.Namespace)); err != nil {
			return err
		}
		for _, resource := range resources.Items {
			if ptr.Deref(resource.Spec.Class, "") == "" {
				return fmt.Errorf("%s is still there", resource.Name)
			}
		}
		return nil
	})
}
