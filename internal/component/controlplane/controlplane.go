// Package controlplane assigns the components to a ControlPlane's three ManagedResources. No object may ever move from
// one to another. The resource manager would delete it first, and a CRD would take all its resources along.
package controlplane

import (
	"errors"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/droptailer"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/monitoring"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/nodeinit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
)

// SeedObjects returns the objects for the seed.
func (v Values) SeedObjects(cluster *extensionscontroller.Cluster, secrets workload.Secrets, checksums map[string]string, scaledDown bool) ([]client.Object, error) {
	kubeconfig := extensionscontroller.GenericTokenKubeconfigSecretNameFromCluster(cluster)
	// metal-ccm and firewall-controller-manager stay up for as long as the shoot's API server does.
	replicas := int32(extensionscontroller.GetControlPlaneReplicas(cluster, scaledDown, 1)) //nolint:gosec // 0 or 1

	cloudController, cloudControllerErr := cloudcontroller.SeedObjects(cloudcontroller.Values{
		Shoot:                   v.Shoot,
		Image:                   v.Images[images.CloudController],
		Replicas:                replicas,
		DefaultExternalNetwork:  v.DefaultExternalNetwork,
		SSHPublicKey:            v.SSHKey.PublicKey,
		GenericKubeconfigSecret: kubeconfig,
		ServerSecret:            secrets[cloudcontroller.ServerSecretName].Name,
		ServerChecksum:          checksums[cloudcontroller.ServerSecretName],
		CredentialsChecksum:     checksums[v1beta1constants.SecretNameCloudProvider],
	})
	firewallManager, firewallManagerErr := firewallmanager.SeedObjects(firewallmanager.Values{
		Shoot:                   v.Shoot,
		Image:                   v.Images[images.FirewallManager],
		Replicas:                replicas,
		SeedAPIURL:              v.SeedAPIURL,
		SSHKeySecret:            v.SSHKey.SecretName,
		GenericKubeconfigSecret: kubeconfig,
		ServerSecret:            secrets[firewallmanager.Name].Name,
		CABundle:                secrets.CABundle(caControlPlane),
		CredentialsChecksum:     checksums[v1beta1constants.SecretNameCloudProvider],
	})
	durosController, durosErr := v.durosSeedObjects(cluster, kubeconfig)
	if err := errors.Join(cloudControllerErr, firewallManagerErr, durosErr); err != nil {
		return nil, err
	}
	return v.Pull.ApplyTo(slices.Concat(cloudController, firewallManager, durosController, driverRightsInSeed(v.Shoot.Namespace), v.ingressControllerPolicy(),
		monitoring.SeedObjects(v.monitoring()))), nil
}

func (v Values) monitoring() monitoring.Values {
	return monitoring.Values{Shoot: v.Shoot, Image: v.Images[images.Extension], NodeCIDR: v.NodeCIDR, DisablesRelay: !v.Config.FirewallMetrics.IsEnabled()}
}

func (v Values) durosSeedObjects(cluster *extensionscontroller.Cluster, kubeconfig string) ([]client.Object, error) {
	if v.HasDurosSuccessor {
		return duros.ReleasedInSeed(v.Shoot)
	}
	if len(v.Classes.Duros) == 0 {
		return nil, nil
	}
	return duros.SeedObjects(duros.Values{
		Shoot:                   v.Shoot,
		Image:                   v.Images[images.DurosController],
		Replicas:                int32(extensionscontroller.GetReplicas(cluster, 1)), //nolint:gosec // 0 or 1
		System:                  v.DurosSystem,
		Classes:                 v.Classes.Duros,
		GenericKubeconfigSecret: kubeconfig,
	})
}

// ingressControllerPolicy lets the control plane reach a metal-api behind the seed's own ingress. That traffic never
// leaves the seed, so the policies for outside networks do not cover it. The policy names no ports, because they would have
// to be the pods' own, which differ between ingress controllers.
func (v Values) ingressControllerPolicy() []client.Object {
	if v.Config.NetworkPolicies == nil || v.Config.NetworkPolicies.IngressController == nil {
		return nil
	}
	controller := v.Config.NetworkPolicies.IngressController
	// An audit forwarder dials what a tenant names, and lacks this label.
	trusted := map[string]string{v1beta1constants.LabelNetworkPolicyToPrivateNetworks: v1beta1constants.LabelNetworkPolicyAllowed}
	return []client.Object{workload.EgressPolicy("allow-to-ingress-controller", v.Shoot.Namespace, trusted,
		networkingv1.NetworkPolicyEgressRule{To: workload.PodsIn(controller.Namespace, controller.PodSelector)})}
}

// Policies returns what the firewall's policies depend on.
func (v Values) Policies() firewallpolicy.Values {
	policies := firewallpolicy.Values{Shoot: v.Shoot, APIServerHosts: v.APIServerHosts}
	// The successor deploys no firewall policy, so it needs ours.
	if len(v.Classes.Duros) > 0 || v.HasDurosSuccessor {
		policies.StorageEndpoints = v.DurosSystem.Endpoints
	}
	return policies
}

// ShootObjects returns the objects for the shoot, apart from csi-lvm.
func (v Values) ShootObjects(secrets workload.Secrets) []client.Object {
	objects := slices.Concat(
		cloudcontroller.ShootObjects(v.Shoot),
		[]client.Object{nodeCIDRConfigMap(v.NodeCIDR)},
		firewallmanager.ShootObjects(),
		driverRightsInShoot(),
		workload.Objects(firewallpolicy.Policies(v.Policies())),
		droptailer.Objects(v.Images[images.Droptailer], secrets),
		monitoring.ShootObjects(v.monitoring()),
		// A shoot without Duros gets these CRDs too. Removing them would delete other drivers' snapshots.
		workload.Objects(crds.Snapshots()),
	)
	if v.Config.WipeProtection.IsEnabled() {
		objects = append(objects, protection.NodePolicy()...)
	}
	if len(v.Classes.Duros) > 0 {
		objects = append(objects, duros.ShootObjects(v.Classes.Duros)...)
	} else if v.HasDurosSuccessor {
		objects = append(objects, duros.ReleasedInShoot()...)
	}
	if !v.Shoot.UsesCilium() {
		objects = slices.Concat(objects, nodeinit.Objects(v.Images[images.NodeInit]), metallb.Objects(metallb.Values{
			Images:             v.Images,
			NodeCIDR:           v.NodeCIDR,
			WebhookCertificate: secrets[metalLBWebhookCertificate].Data,
			CABundle:           secrets.CABundle(caMetalLB),
		}))
	}
	return v.forShoot(objects)
}

// StorageObjects returns csi-lvm for the shoot.
func (v Values) StorageObjects() []client.Object {
	if v.CSILVMLocation != (csilvm.Location{}) {
		// In kube-system, the usual pull secret belongs to another ManagedResource, so csi-lvm gets its own.
		v.Pull = v.Pull.For(csilvm.Namespace)
	}
	var objects []client.Object
	if v.Classes.Local || v.KeepsLocalVolumes {
		objects = csilvm.Objects(csilvm.Values{
			Location:      v.CSILVMLocation,
			Images:        v.Images,
			Pull:          v.Pull.InShoot(),
			DevicePattern: csilvm.DevicePattern(v.Shoot.ControlPlane.CsiLvm),
		})
	}
	if v.Classes.Local {
		objects = append(objects, csilvm.StorageClass(v.Classes.Default == csilvm.ClassName))
	}
	return v.forShoot(objects)
}

func (v Values) forShoot(objects []client.Object) []client.Object {
	return v.Pull.InShoot().ApplyTo(workload.PlaceOnSystemPools(v.Shoot.Pools, objects))
}
