package controlplane

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// valuesProvider gathers the facts about a shoot and hands them to the components.
type valuesProvider struct {
	genericactuator.NoopValuesProvider

	seed    client.Client
	options Options
}

// GetControlPlaneChartValues returns the objects for the seed.
func (p *valuesProvider) GetControlPlaneChartValues(
	ctx context.Context,
	controlPlane *extensionsv1alpha1.ControlPlane,
	cluster *extensionscontroller.Cluster,
	secretsReader secretsmanager.Reader,
	checksums map[string]string,
	scaledDown bool,
) (chartValues, error) {
	facts, err := p.gatherSeedFacts(ctx, controlPlane, cluster)
	if err != nil {
		return nil, err
	}
	secrets, err := readGeneratedSecrets(secretsReader, controlPlane.Namespace)
	if err != nil {
		return nil, err
	}

	// Both stay up for as long as the shoot's API server does.
	replicas := int32(extensionscontroller.GetControlPlaneReplicas(cluster, scaledDown, 1)) //nolint:gosec // 0 or 1
	kubeconfig := extensionscontroller.GenericTokenKubeconfigSecretNameFromCluster(cluster)

	cloudController, err := cloudcontroller.SeedObjects(cloudcontroller.Values{
		Shoot:                   facts.shoot,
		Image:                   facts.images[images.CloudController],
		Replicas:                replicas,
		DefaultExternalNetwork:  facts.defaultExternalNetwork,
		SSHPublicKey:            facts.sshKey.publicKey,
		GenericKubeconfigSecret: kubeconfig,
		ServerSecret:            secrets[cloudcontroller.ServerSecretName].Name,
		ServerChecksum:          checksums[cloudcontroller.ServerSecretName],
		CredentialsChecksum:     checksums[v1beta1constants.SecretNameCloudProvider],
	})
	if err != nil {
		return nil, err
	}
	firewallManager, err := firewallmanager.SeedObjects(firewallmanager.Values{
		Shoot:                   facts.shoot,
		Image:                   facts.images[images.FirewallManager],
		Replicas:                replicas,
		SeedAPIURL:              facts.seedAPIURL,
		SSHKeySecret:            facts.sshKey.secretName,
		GenericKubeconfigSecret: kubeconfig,
		ServerSecret:            secrets[firewallmanager.Name].Name,
		CABundle:                secrets.caBundle(caControlPlane),
		CredentialsChecksum:     checksums[v1beta1constants.SecretNameCloudProvider],
	})
	objects := append(cloudController, firewallManager...)
	if policies := p.options.Config.NetworkPolicies; policies != nil && policies.IngressController != nil {
		objects = append(objects, ingressControllerPolicy(controlPlane.Namespace, *policies.IngressController))
	}
	return asChartValues(objects, err)
}

// GetControlPlaneShootChartValues returns the objects for the shoot.
func (p *valuesProvider) GetControlPlaneShootChartValues(
	ctx context.Context,
	controlPlane *extensionsv1alpha1.ControlPlane,
	cluster *extensionscontroller.Cluster,
	_ secretsmanager.Reader,
	_ map[string]string,
) (chartValues, error) {
	s, err := shoot.ForControlPlane(cluster, controlPlane)
	if err != nil {
		return nil, err
	}
	nodeCIDR, err := s.NodeCIDR(ctx, p.seed)
	if err != nil {
		return nil, err
	}
	objects := append(cloudcontroller.ShootObjects(s), cloudcontroller.NodeCIDRConfigMap(nodeCIDR))
	return asChartValues(append(objects, firewallmanager.ShootObjects()...), nil)
}
