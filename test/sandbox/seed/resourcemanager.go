package seed

import (
	"context"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/imagevector"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/component/gardener/resourcemanager"
	"github.com/gardener/gardener/pkg/logger"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

// Logr returns the seed's log for Gardener's libraries.
func (s *Seed) Logr() logr.Logger {
	return logr.FromSlogHandler(s.Options.Log.Handler())
}

// NewSecretsManager returns gardenlet's secrets manager for a namespace. It renews the named secrets that are older
// than their rotation.
func (s *Seed) NewSecretsManager(ctx context.Context, namespace string, rotations map[string]time.Time) (secretsmanager.Interface, error) {
	return secretsmanager.New(ctx, s.Logr(), clock.RealClock{}, s.Client, v1beta1constants.SecretManagerIdentityGardenlet,
		secretsmanager.WithNamespaces(namespace), secretsmanager.WithSecretNamesToTimes(rotations))
}

// ResourceManagerValues returns the values that the seed's and the shoots' gardener-resource-managers have in common.
func (s *Seed) ResourceManagerValues() (resourcemanager.Values, error) {
	image, err := imagevector.Containers().FindImage(imagevector.ContainerImageNameGardenerResourceManager)
	if err != nil {
		return resourcemanager.Values{}, err
	}
	image.WithOptionalTag(s.GardenerVersion)
	version, err := semver.NewVersion(s.Version)
	return resourcemanager.Values{
		Image:                    image.String(),
		Replicas:                 new(int32(1)),
		ClusterIdentity:          &s.Options.Name,
		ConcurrentSyncs:          new(int32(20)),
		HealthSyncPeriod:         &metav1.Duration{Duration: time.Minute},
		LogLevel:                 logger.InfoLevel,
		LogFormat:                logger.FormatJSON,
		RuntimeKubernetesVersion: version,
	}, err
}

func (s *Seed) deployResourceManager(ctx context.Context) error {
	secrets, err := s.NewSecretsManager(ctx, v1beta1constants.GardenNamespace, nil)
	if err != nil {
		return err
	}
	ca := &secretsutils.CertificateSecretConfig{Name: v1beta1constants.SecretNameCASeed, CommonName: "kubernetes", CertType: secretsutils.CACert}
	if _, err := secrets.Generate(ctx, ca); err != nil {
		return err
	}

	values, err := s.ResourceManagerValues()
	if err != nil {
		return err
	}
	values.ResponsibilityMode = resourcemanager.ForRuntime
	values.ResourceClass = new(v1beta1constants.SeedResourceManagerClass)
	values.PriorityClassName = v1beta1constants.PriorityClassNameSeedSystemCritical
	values.SecretNameServerCA = ca.Name
	// The resource manager can miss the end of a rollout, and then sees it only after this period. It accepts no shorter one.
	values.HealthSyncPeriod = &metav1.Duration{Duration: 15 * time.Second}
	if err := resourcemanager.New(s.Client, v1beta1constants.GardenNamespace, secrets, values).Deploy(ctx); err != nil {
		return err
	}
	return pods.WaitForDeployment(ctx, s.Client,
		client.ObjectKey{Namespace: v1beta1constants.GardenNamespace, Name: v1beta1constants.DeploymentNameGardenerResourceManager})
}
