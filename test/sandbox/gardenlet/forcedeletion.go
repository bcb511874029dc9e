package gardenlet

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	"github.com/gardener/gardener/pkg/component/nodemanagement/machinecontrollermanager"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/utils/flow"
	utilclient "github.com/gardener/gardener/pkg/utils/kubernetes/client"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// forceDelete strips only the finalizers that gardenlet strips. Any other keeps the namespace, and fails the flow.
func (s *Shoot) forceDelete(ctx context.Context) error {
	extensions := s.forEachExtension("Extensions: delete while the API server runs", func(ctx context.Context, o registeredExtension) error { return o.delete(ctx) })
	return s.run(ctx, gardencorev1beta1.LastOperationTypeDelete, append(extensions,
		steps.Step{Name: "Delete Infrastructure, ControlPlane and Worker at once", Do: s.deleteExtensionsAtOnce},
		steps.Step{Name: "Delete the machine objects by force", Do: s.forceDeleteMachines},
		steps.Step{Name: "Delete the ManagedResources", Do: s.forceDeleteManagedResources},
		steps.Step{Name: "Stop the shoot's control plane", Do: s.stopCluster},
		steps.Step{Name: "Delete the shoot's namespace in the seed", Do: func(ctx context.Context) error {
			if err := utilclient.ForceDeleteObjects(s.seed.Client, s.Namespace, &corev1.SecretList{})(ctx); err != nil {
				return err
			}
			return s.deleteNamespace(ctx)
		}},
	)...)
}

func (s *Shoot) deleteExtensionsAtOnce(ctx context.Context) error {
	return flow.Parallel(s.deleteInfrastructure, s.controlPlane().delete, s.worker(&worker.Values{}).delete,
		machinecontrollermanager.New(s.seed.Client, s.Namespace, s.secrets, machinecontrollermanager.Values{}).Destroy)(ctx)
}

func (s *Shoot) forceDeleteMachines(ctx context.Context) error {
	if err := s.waitForMachineControllerManagerToEnd(ctx); err != nil {
		return err
	}
	return s.forceDeleteMachineObjects(ctx)
}

func (s *Shoot) forceDeleteMachineObjects(ctx context.Context) error {
	for _, list := range []client.ObjectList{
		&machinev1alpha1.MachineList{}, &machinev1alpha1.MachineSetList{}, &machinev1alpha1.MachineDeploymentList{}, &machinev1alpha1.MachineClassList{},
	} {
		if err := utilclient.ForceDeleteObjects(s.seed.Client, s.Namespace, list)(ctx); err != nil {
			return err
		}
	}
	return nil
}

// forceDeleteManagedResources waits only for the seed's resource manager. The shoot's may be down.
func (s *Shoot) forceDeleteManagedResources(ctx context.Context) error {
	resources, namespace := &resourcesv1alpha1.ManagedResourceList{}, client.InNamespace(s.Namespace)
	if err := errors.Join(
		s.operatingSystemConfigDeployer(&operatingsystemconfig.Values{Namespace: s.Namespace}).Destroy(ctx),
		s.seed.Client.DeleteAllOf(ctx, &resourcesv1alpha1.ManagedResource{}, namespace),
		s.seed.Client.List(ctx, resources, namespace),
	); err != nil {
		return err
	}
	for _, resource := range resources.Items {
		if resource.Spec.Class == nil {
			if err := controllerutils.RemoveAllFinalizers(ctx, s.seed.Client, &resource); err != nil {
				return err
			}
		}
	}
	return s.waitUntilNone(ctx, "the ManagedResources", resources)
}
