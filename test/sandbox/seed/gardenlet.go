package seed

import (
	"context"
	"errors"

	"github.com/gardener/gardener/pkg/api/indexer"
	gardenletconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/gardenlet/v1alpha1"
	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/operations"
	operationsv1alpha1 "github.com/gardener/gardener/pkg/apis/operations/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/controller/tokenrequestor"
	"github.com/gardener/gardener/pkg/gardenlet/controller/bastion"
	"github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation"
	gardenletfeatures "github.com/gardener/gardener/pkg/gardenlet/features"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecluster "sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
)

// GardenIdentity is the cluster identity of the sandbox's garden.
const GardenIdentity = "sandbox"

// joinedGarden is a real garden, with gardenlet's controllers at work between it and the seed.
type joinedGarden struct {
	client client.Client
	stop   func()
}

// Garden is what a seed needs of a real garden.
type Garden struct {
	Cluster *cluster.Cluster
	AddSeed func(context.Context, *gardencorev1beta1.Seed) error
}

// JoinGarden registers the Seed, starts gardenlet's controllers, and returns when they have installed the provider or
// taken over the running one.
func (s *Seed) JoinGarden(ctx context.Context, garden Garden) error {
	// The ControllerInstallation comes before the Seed, so that gardener-controller-manager adopts it with its name.
	if err := s.createInstallation(ctx, garden.Cluster.Client, s.installed, s.Options.Garden != nil); err != nil {
		return err
	}
	if err := garden.AddSeed(ctx, s.Object()); err != nil {
		return err
	}
	err := s.startGardenlet(ctx, garden.Cluster)
	if err == nil {
		err = s.InstallProvider(ctx, s.installed)
	}
	if err != nil {
		s.LeaveGarden()
	}
	return err
}

// LeaveGarden stops gardenlet's controllers, if they run. The provider stays.
func (s *Seed) LeaveGarden() {
	if garden := s.garden.Swap(nil); garden != nil {
		garden.stop()
	}
}

// startGardenlet runs gardenlet's controllers for ControllerInstallations, garden tokens and Bastions.
func (s *Seed) startGardenlet(ctx context.Context, garden *cluster.Cluster) error {
	tokenClass := resourcesv1alpha1.ResourceManagerClassGarden
	controllers, err := newManager(s.Cluster, s.Options.Log, cache.Options{ByObject: map[client.Object]cache.ByObject{
		&corev1.Secret{}: {Label: labels.SelectorFromSet(labels.Set{resourcesv1alpha1.ResourceManagerClass: tokenClass})},
	}})
	if err != nil {
		return err
	}
	watched, err := s.watchGarden(ctx, garden)
	if err != nil {
		return err
	}
	clients, err := s.gardenletClients()
	if err != nil {
		return err
	}
	config := gardenletconfigv1alpha1.GardenletConfiguration{}
	gardenletconfigv1alpha1.SetObjectDefaults_GardenletConfiguration(&config)

	if err := errors.Join(
		controllers.Add(watched),
		controllerinstallation.AddToManager(context.WithoutCancel(ctx), controllers, watched, controllers, clients, config,
			s.gardenletIdentity(), GardenIdentity, false, nil, s.Options.Name, v1beta1constants.GardenNamespace),
		(&tokenrequestor.Reconciler{Classes: []string{tokenClass}}).AddToManager(controllers, controllers, watched),
		(&bastion.Reconciler{Config: *config.Controllers.Bastion}).AddToManager(controllers, watched, controllers),
	); err != nil {
		return err
	}
	s.garden.Store(&joinedGarden{client: garden.Client, stop: runManager(controllers)})
	s.cleanup.Add(s.LeaveGarden)
	return nil
}

// watchGarden shows the controllers only this seed's ControllerInstallations and Bastions.
func (s *Seed) watchGarden(ctx context.Context, garden *cluster.Cluster) (runtimecluster.Cluster, error) {
	watched, err := runtimecluster.New(garden.Config, func(options *runtimecluster.Options) {
		options.Scheme, options.Logger = kubernetes.GardenScheme, s.Logr()
		options.Cache.ByObject = map[client.Object]cache.ByObject{
			&gardencorev1beta1.ControllerInstallation{}: {Field: fields.OneTermEqualSelector(gardencore.SeedRefName, s.Options.Name)},
			&operationsv1alpha1.Bastion{}:               {Field: fields.OneTermEqualSelector(operations.BastionSeedName, s.Options.Name)},
		}
		// The first three are written just before the ControllerInstallation. From a cache that lags, the controller
		// would render the earlier values, and nothing would make it look again.
		options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{
			&gardencorev1.ControllerDeployment{}, &gardencorev1beta1.ControllerRegistration{}, &gardencorev1beta1.Seed{}, &corev1.ServiceAccount{},
		}}
	})
	if err != nil {
		return nil, err
	}
	return watched, errors.Join(
		indexer.AddControllerInstallationSeedRefName(ctx, watched.GetFieldIndexer()),
		indexer.AddControllerInstallationRegistrationRefName(ctx, watched.GetFieldIndexer()),
	)
}

// gardenletClients returns the seed's clients. It also registers the feature gates that gardenlet passes to each chart.
func (s *Seed) gardenletClients() (kubernetes.Interface, error) {
	gardenletfeatures.RegisterFeatureGates()
	return kubernetes.NewWithConfig(
		kubernetes.WithRESTConfig(rest.CopyConfig(s.Config)),
		kubernetes.WithClientOptions(client.Options{Scheme: s.Options.Scheme, Mapper: s.Client.RESTMapper()}),
		kubernetes.WithDisabledCachedClient(),
	)
}

func (s *Seed) gardenletIdentity() *gardencorev1beta1.Gardener {
	return &gardencorev1beta1.Gardener{Version: s.GardenerVersion}
}
