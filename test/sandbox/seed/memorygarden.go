package seed

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation/controllerinstallation"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// installFromMemory installs the provider without starting gardener-apiserver. It calls gardenlet's ControllerInstallation
// reconciler itself, with a garden that is in memory.
func (s *Seed) installFromMemory(ctx context.Context, options ProviderOptions) error {
	object := s.Object()
	gardencorev1beta1.SetObjectDefaults_Seed(object)
	garden := fake.NewClientBuilder().WithScheme(kubernetes.GardenScheme).WithObjects(object).
		WithStatusSubresource(&gardencorev1beta1.ControllerInstallation{}).Build()
	clients, err := s.gardenletClients()
	if err != nil {
		return err
	}
	reconciler := &controllerinstallation.Reconciler{
		GardenClient:          garden,
		SeedClientSet:         clients,
		Clock:                 clock.RealClock{},
		Identity:              s.gardenletIdentity(),
		GardenClusterIdentity: GardenIdentity,
		GardenNamespace:       v1beta1constants.GardenNamespace,
	}

	if err := s.createInstallation(ctx, garden, options, false); err != nil {
		return err
	}
	request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(s.installation())}
	return s.WaitFor(logf.IntoContext(ctx, s.Logr()), "gardenlet to render the provider's chart", func(ctx context.Context) error {
		_, err := reconciler.Reconcile(ctx, request)
		if invalid := s.checkValid(ctx, garden); invalid != nil {
			return invalid
		}
		return err
	})
}
