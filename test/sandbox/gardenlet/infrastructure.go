package gardenlet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/infrastructure"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

func (s *Shoot) infrastructure(requested bool) (extension, infrastructure.Interface) {
	spec := s.manifests.Shoot.Spec
	deployer := infrastructure.New(s.seed.Logr(), s.seed.Client, &infrastructure.Values{
		Namespace:         s.Namespace,
		Name:              s.Name,
		Type:              spec.Provider.Type,
		ProviderConfig:    spec.Provider.InfrastructureConfig,
		Region:            spec.Region,
		SSHPublicKey:      s.sshPublicKey(),
		AnnotateOperation: requested,
	}, steps.Interval, deployerTimeout, deployerTimeout)
	object := &extensionsv1alpha1.Infrastructure{ObjectMeta: s.meta(s.Name)}
	return extension{kind: extensionsv1alpha1.InfrastructureResource, object: object, deployer: deployer, client: s.seed.Client, state: s.restoredState()}, deployer
}

func (s *Shoot) reconcileInfrastructure(ctx context.Context) error {
	return s.deployInfrastructure(ctx, true)
}

// reconcileInfrastructureIfDue leaves a successful Infrastructure alone unless its spec changes or the shoot wakes up, as
// Gardener does.
func (s *Shoot) reconcileInfrastructureIfDue(ctx context.Context) error {
	spec := s.manifests.Shoot.Spec
	wanted, err := json.Marshal(extensionsv1alpha1.InfrastructureSpec{
		DefaultSpec:  extensionsv1alpha1.DefaultSpec{ProviderConfig: spec.Provider.InfrastructureConfig},
		Region:       spec.Region,
		SSHPublicKey: s.sshPublicKey(),
	})
	if err != nil {
		return err
	}
	wakesUp := s.manifests.Shoot.Status.IsHibernated && !v1beta1helper.HibernationIsEnabled(s.manifests.Shoot)
	if err := s.deployInfrastructure(ctx, wakesUp || !bytes.Equal(wanted, s.infrastructureSpec)); err != nil {
		return err
	}
	s.infrastructureSpec = wanted
	return nil
}

func (s *Shoot) deployInfrastructure(ctx context.Context, requested bool) error {
	if requested {
		s.infrastructureSpec = nil
	}
	resource, deployer := s.infrastructure(requested)
	if err := resource.reconcile(ctx); err != nil {
		return err
	}
	s.infrastructureStatus = deployer.ProviderStatus()

	nodes := deployer.NodesCIDRs()
	if len(nodes) == 0 && s.manifests.Shoot.Spec.Networking.Nodes == nil {
		return errors.New("neither the Shoot nor the Infrastructure's status has a node CIDR")
	}
	if err := s.amend(ctx, func(shoot *gardencorev1beta1.Shoot) {
		if shoot.Spec.Networking.Nodes == nil {
			shoot.Spec.Networking.Nodes = &nodes[0]
		}
		shoot.Status.Networking = &gardencorev1beta1.NetworkingStatus{
			Nodes: nodes, Pods: deployer.PodsCIDRs(), Services: deployer.ServicesCIDRs(), EgressCIDRs: deployer.EgressCIDRs(),
		}
	}); err != nil || s.onNetworking == nil {
		return err
	}
	return s.onNetworking(ctx, s.Object().Status.Networking)
}

func (s *Shoot) deleteInfrastructure(ctx context.Context) error {
	resource, _ := s.infrastructure(false)
	return resource.delete(ctx)
}
