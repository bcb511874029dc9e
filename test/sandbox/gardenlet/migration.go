package gardenlet

import (
	"context"
	"encoding/json"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	utilclient "github.com/gardener/gardener/pkg/utils/kubernetes/client"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Migrate saves the shoot's State and takes its control plane out of the seed. MoveTo follows.
func (s *Shoot) Migrate(ctx context.Context) error {
	if gone, err := s.isGone(ctx); gone || err != nil {
		return err
	}
	return s.run(ctx, gardencorev1beta1.LastOperationTypeMigrate, s.withWakeUp(slices.Concat(
		[]steps.Step{
			{Name: "Delete machine-controller-manager, and keep Gardener's shoot resources", Do: s.abandonGardenerResources},
			{Name: "Migrate the Worker", Do: func(ctx context.Context) error { return s.worker(&worker.Values{}).migrate(ctx) }},
		},
		s.migrateExtensions(gardencorev1beta1.BeforeKubeAPIServer),
		[]steps.Step{
			{Name: "Save the ShootState", Do: s.saveState},
			{Name: "Remove the Worker and its machine objects", Do: s.removeWorker},
		},
		s.deleteExtensions(gardencorev1beta1.BeforeKubeAPIServer), s.deleteStaleExtensions(),
		[]steps.Step{
			{Name: "Migrate the ControlPlane", Do: s.migrateControlPlane},
			{Name: "Stop the shoot's kube-apiserver", Do: s.removeAPIServer},
		},
		s.migrateExtensions(gardencorev1beta1.AfterKubeAPIServer), s.deleteExtensions(gardencorev1beta1.AfterKubeAPIServer),
		[]steps.Step{
			{Name: "Migrate the Infrastructure", Do: s.migrateInfrastructure},
			{Name: "Delete the shoot's namespace in the seed", Do: s.deleteNamespace},
		},
	))...)
}

// MoveTo binds a migrated shoot to another seed, where the next Reconcile restores it.
func (s *Shoot) MoveTo(destination *seed.Seed) {
	s.seed, s.infrastructureSpec, s.saving = destination, nil, false
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.SeedName, shoot.Status.SeedName = &destination.Options.Name, &destination.Options.Name
		shoot.Status.LastOperation = lastOperation(gardencorev1beta1.LastOperationTypeRestore, gardencorev1beta1.LastOperationStatePending, 0, "")
	})
}

// restoredState is nil unless a restore is under way.
func (s *Shoot) restoredState() *gardencorev1beta1.ShootState {
	if s.reconcileOperation() != gardencorev1beta1.LastOperationTypeRestore {
		return nil
	}
	return s.State
}

func (s *Shoot) abandonGardenerResources(ctx context.Context) error {
	resources := &resourcesv1alpha1.ManagedResourceList{}
	if err := s.seed.Client.List(ctx, resources, client.InNamespace(s.Namespace), fromGardener()); err != nil {
		return err
	}
	for _, resource := range resources.Items {
		if err := managedresources.SetKeepObjects(ctx, s.seed.Client, s.Namespace, resource.Name, ptr.Deref(resource.Spec.Class, "") == ""); err != nil {
			return err
		}
	}
	if err := s.deleteGardenerResources(ctx); err != nil {
		return err
	}
	return s.waitForMachineControllerManagerToEnd(ctx)
}

func (s *Shoot) waitForMachineControllerManagerToEnd(ctx context.Context) error {
	return s.waitUntilNone(ctx, "machine-controller-manager", &corev1.PodList{},
		client.MatchingLabels{v1beta1constants.LabelRole: v1beta1constants.DeploymentNameMachineControllerManager})
}

// saveState adds to what an earlier attempt has saved. Gardener's function needs a garden, but only to hold the object.
func (s *Shoot) saveState(ctx context.Context) error {
	builder := fake.NewClientBuilder().WithScheme(kubernetes.GardenScheme)
	if s.saving {
		builder.WithObjects(s.State)
	}
	garden, state := builder.Build(), &gardencorev1beta1.ShootState{}
	if err := shootstate.Deploy(ctx, clock.RealClock{}, garden, s.seed.Client, s.manifests.Shoot, s.Namespace, false); err != nil {
		return err
	}
	s.State, s.saving = state, true
	return garden.Get(ctx, client.ObjectKeyFromObject(s.manifests.Shoot), state)
}

func (s *Shoot) removeWorker(ctx context.Context) error {
	if err := s.worker(&worker.Values{}).delete(ctx); err != nil {
		return err
	}
	if err := s.forceDeleteMachineObjects(ctx); err != nil {
		return err
	}
	classSecrets := client.MatchingLabels{v1beta1constants.GardenerPurpose: v1beta1constants.GardenPurposeMachineClass}
	if err := utilclient.ForceDeleteObjects(s.seed.Client, s.Namespace, &corev1.SecretList{}, classSecrets)(ctx); err != nil {
		return err
	}
	credentials := &corev1.Secret{}
	if err := s.seed.Client.Get(ctx, s.key(v1beta1constants.SecretNameCloudProvider), credentials); err != nil {
		return client.IgnoreNotFound(err)
	}
	return controllerutils.RemoveAllFinalizers(ctx, s.seed.Client, credentials)
}

func (s *Shoot) migrateControlPlane(ctx context.Context) error {
	if err := s.controlPlane().migrate(ctx); err != nil {
		return err
	}
	return s.deleteControlPlane(ctx)
}

func (s *Shoot) migrateInfrastructure(ctx context.Context) error {
	resource, _ := s.infrastructure(false)
	if err := resource.migrate(ctx); err != nil {
		return err
	}
	return resource.delete(ctx)
}

func (s *Shoot) restoreSecrets(ctx context.Context) error {
	for _, entry := range s.State.Spec.Gardener {
		if entry.Type != v1beta1constants.DataTypeSecret {
			continue
		}
		var saved shootstate.SecretState
		if err := json.Unmarshal(entry.Data.Raw, &saved); err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: s.meta(entry.Name), Type: saved.Type, Immutable: saved.Immutable, Data: saved.Data}
		secret.Labels = entry.Labels
		if err := seed.Create(ctx, s.seed.Client, secret); err != nil {
			return err
		}
	}
	return nil
}
