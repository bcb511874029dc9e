package gardenlet

import (
	"context"
	"errors"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// staysHibernated reports whether a reconcile runs without the shoot's API server from start to end.
func (s *Shoot) staysHibernated() bool {
	shoot := s.manifests.Shoot
	return v1beta1helper.HibernationIsEnabled(shoot) && (shoot.Status.IsHibernated || s.cluster == nil)
}

func (s *Shoot) hibernateControlPlane(ctx context.Context) error {
	if err := errors.Join(
		client.IgnoreNotFound(kubernetesutils.ScaleDeployment(ctx, s.seed.Client, s.key(v1beta1constants.DeploymentNameGardenerResourceManager), 0)),
		s.deployAPIServer(ctx, s.apiServerPlaceholder(), 0),
		s.externalDNSRecord().Destroy(ctx),
	); err != nil {
		return err
	}
	s.awake.Run()
	return nil
}

// StopAPIServer causes an outage of the shoot, which the next flow ends. No flow may be running.
func (s *Shoot) StopAPIServer() {
	s.awake.Run()
}

// waitUntilNoPods waits until the provider has scaled its Deployments down too. gardenlet does not wait for that.
func (s *Shoot) waitUntilNoPods(ctx context.Context) error {
	return s.waitUntilNone(ctx, "pods", &corev1.PodList{})
}

// wakeForRemoval starts no more of a hibernated shoot than gardenlet does for its deletion or migration.
func (s *Shoot) wakeForRemoval(ctx context.Context) error {
	apiServer := s.apiServerPlaceholder()
	if err := s.seed.Client.Get(ctx, client.ObjectKeyFromObject(apiServer), apiServer); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := s.wakeAPIServer(ctx); err != nil {
		return err
	}
	return s.deployResourceManager(ctx)
}
