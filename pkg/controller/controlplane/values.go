package controlplane

import (
	"context"
	"errors"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/droptailer"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/nodeinit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/images"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// valuesProvider assigns the components to their ManagedResources. No object may ever move to another: it would be
// deleted for leaving the first, a CRD with all its resources.
type valuesProvider struct {
	genericactuator.NoopValuesProvider

	pull            workload.Pull
	networkPolicies *configv1alpha1.NetworkPolicies
}

func factsIn(ctx context.Context) *facts {
	return ctx.Value(factsKey{}).(*facts)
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
	secrets, err := readGeneratedSecrets(secretsReader, controlPlane.Namespace)
	if err != nil {
		return nil, err
	}
	f, kubeconfig := factsIn(ctx), extensionscontroller.GenericTokenKubeconfigSecretNameFromCluster(cluster)
	// Both stay up for as long as the shoot's API server does.
	replicas := int32(extensionscontroller.GetControlPlaneReplicas(cluster, scaledDown, 1)) //nolint:gosec // 0 or 1

	cloudController, cloudControllerErr := cloudcontroller.SeedObjects(cloudcontroller.Values{
		Shoot:                   f.shoot,
		Image:                   f.images[images.CloudController],
		Replicas:                replicas,
		DefaultExternalNetwork:  f.defaultExternalNetwork,
		SSHPublicKey:            f.sshKey.publicKey,
		GenericKubeconfigSecret: kubeconfig,
		ServerSecret:            secrets[cloudcontroller.ServerSecretName].Name,
		ServerChecksum:          checksums[cloudcontroller.ServerSecretName],
		CredentialsChecksum:     checksums[v1beta1constants.SecretNameCloudProvider],
	})
	firewallManager, firewallManagerErr := firewallmanager.SeedObjects(firewallmanager.Values{
		Shoot:                   f.shoot,
		Image:                   f.images[images.FirewallManager],
		Replicas:                replicas,
		SeedAPIURL:              f.seedAPIURL,
		SSHKeySecret:            f.sshKey.secretName,
		GenericKubeconfigSecret: kubeconfig,
		ServerSecret:            secrets[firewallmanager.Name].Name,
		CABundle:                secrets.caBundle(caControlPlane),
		CredentialsChecksum:     checksums[v1beta1constants.SecretNameCloudProvider],
	})
	durosController, durosErr := durosSeedObjects(f, cluster, kubeconfig)
	if err := errors.Join(cloudControllerErr, firewallManagerErr, durosErr); err != nil {
		return nil, err
	}
	return p.chartValues(cloudController, firewallManager, durosController, p.ingressControllerPolicy(controlPlane.Namespace)), nil
}

func durosSeedObjects(f *facts, cluster *extensionscontroller.Cluster, kubeconfig string) ([]client.Object, error) {
	if len(f.classes.Duros) == 0 {
		return nil, nil
	}
	return duros.SeedObjects(duros.Values{
		Shoot:                   f.shoot,
		Image:                   f.images[images.DurosController],
		Replicas:                int32(extensionscontroller.GetReplicas(cluster, 1)), //nolint:gosec // 0 or 1
		System:                  f.durosSystem,
		Classes:                 f.classes.Duros,
		GenericKubeconfigSecret: kubeconfig,
	})
}

// ingressControllerPolicy lets the control plane reach a metal-api behind the seed's own ingress. That traffic never
// leaves the seed, so the policies for outside networks do not cover it.
func (p *valuesProvider) ingressControllerPolicy(namespace string) []client.Object {
	if p.networkPolicies == nil || p.networkPolicies.IngressController == nil {
		return nil
	}
	controller := p.networkPolicies.IngressController
	return []client.Object{workload.EgressPolicy("allow-to-ingress-controller", namespace, nil,
		networkingv1.NetworkPolicyEgressRule{To: workload.PodsIn(controller.Namespace, controller.PodSelector), Ports: workload.TCP(80, 443)})}
}

// GetControlPlaneShootChartValues returns the objects for the shoot.
func (p *valuesProvider) GetControlPlaneShootChartValues(
	ctx context.Context,
	controlPlane *extensionsv1alpha1.ControlPlane,
	_ *extensionscontroller.Cluster,
	secretsReader secretsmanager.Reader,
	_ map[string]string,
) (chartValues, error) {
	secrets, err := readGeneratedSecrets(secretsReader, controlPlane.Namespace)
	if err != nil {
		return nil, err
	}
	f := factsIn(ctx)

	objects := slices.Concat(
		cloudcontroller.ShootObjects(f.shoot),
		[]client.Object{cloudcontroller.NodeCIDRConfigMap(f.nodeCIDR)},
		firewallmanager.ShootObjects(),
		workload.Objects(firewallpolicy.Policies(f.policies)),
		droptailer.Objects(droptailer.Values{
			Image:             f.images[images.Droptailer],
			ServerCertificate: secrets[droptailer.ServerSecretName].Data,
			ClientCertificate: secrets[droptailer.ClientSecretName].Data,
		}),
		// Also without Duros: existing shoots have them, and other drivers' snapshots would go with them.
		workload.Objects(crds.Snapshots()),
	)
	if len(f.classes.Duros) > 0 {
		objects = append(objects, duros.ShootObjects(f.classes.Duros)...)
	}
	if !f.shoot.UsesCilium() {
		objects = slices.Concat(objects, nodeinit.Objects(f.images[images.NodeInit]), metallb.Objects(metallb.Values{
			ControllerImage:    f.images[images.MetalLBController],
			SpeakerImage:       f.images[images.MetalLBSpeaker],
			HealthImage:        f.images[images.MetalLBHealth],
			NodeCIDR:           f.nodeCIDR,
			WebhookCertificate: secrets[metalLBWebhookCertificate].Data,
			CABundle:           secrets.caBundle(caMetalLB),
		}))
	}
	return p.chartValues(objects), nil
}

// GetStorageClassesChartValues returns csi-lvm for the shoot.
func (p *valuesProvider) GetStorageClassesChartValues(ctx context.Context, _ *extensionsv1alpha1.ControlPlane, _ *extensionscontroller.Cluster) (chartValues, error) {
	f := factsIn(ctx)
	var objects []client.Object
	if f.classes.Local || f.keepsLocalVolumes {
		objects = csilvm.Objects(csilvm.Values{
			ControllerImage:  f.images[images.CSILVMController],
			ProvisionerImage: f.images[images.CSILVMProvisioner],
			Pull:             p.pull,
			DevicePattern:    f.devicePattern,
		})
	}
	if f.classes.Local {
		objects = append(objects, csilvm.StorageClass(f.classes.Default == csilvm.ClassName))
	}
	return p.chartValues(objects), nil
}

func (p *valuesProvider) chartValues(objects ...[]client.Object) chartValues {
	return chartValues{objectsKey: p.pull.ApplyTo(slices.Concat(objects...))}
}
