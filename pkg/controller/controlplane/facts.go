package controlplane

import (
	"context"
	"net/netip"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// facts are all that the components depend on, apart from the generated secrets. They are gathered before anything is
// written, so that a mistake changes nothing.
type facts struct {
	shoot *shoot.Shoot
	// windingDown holds for a shoot that hibernates or leaves the seed. Neither metal-api nor the shoot's own API
	// server may hold that up, so what they would decide stays as it is deployed.
	windingDown bool

	images                 images.Set
	nodeCIDR               netip.Prefix
	sshKey                 sshKey
	seedAPIURL             string
	defaultExternalNetwork string
	policies               firewallpolicy.Values

	classes     storage.Classes
	durosSystem configv1alpha1.DurosPartitionConfiguration
	// liveDuros is nil if the shoot had no Duros storage before this reconcile.
	liveDuros     *durosv1.Duros
	devicePattern string
	// keepsLocalVolumes holds while volumes remain after csi-lvm was disabled.
	keepsLocalVolumes bool
}

func (a *actuator) gatherFacts(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (*facts, error) {
	s, err := shoot.ForControlPlane(cluster, controlPlane)
	if err != nil {
		return nil, err
	}
	f := &facts{shoot: s, windingDown: shoot.IsLeaving(cluster) || extensionscontroller.IsHibernationEnabled(cluster)}
	if f.images, err = a.options.Images.For(cluster.Shoot.Spec.Kubernetes.Version); err != nil {
		return nil, err
	}
	if f.nodeCIDR, err = s.NodeCIDR(ctx, a.seed); err != nil {
		return nil, err
	}
	if f.sshKey, err = a.currentSSHKey(ctx, s); err != nil {
		return nil, err
	}
	if f.seedAPIURL, err = a.seedAPIURL(ctx); err != nil {
		return nil, err
	}
	if f.devicePattern, err = csilvm.DevicePattern(s.ControlPlane.CsiLvm); err != nil {
		return nil, err
	}
	if err := a.gatherNetworkChoices(ctx, f, controlPlane); err != nil {
		return nil, err
	}
	if f.keepsLocalVolumes, err = a.keepsLocalVolumes(ctx, f); err != nil {
		return nil, err
	}
	return f, a.gatherPolicies(ctx, f, cluster)
}

// gatherNetworkChoices settles what depends on the firewall's networks: the default external one, and Duros.
func (a *actuator) gatherNetworkChoices(ctx context.Context, f *facts, controlPlane *extensionsv1alpha1.ControlPlane) (err error) {
	s, durosConfig := f.shoot, a.options.Config.Storage.Duros
	system, offered := durosConfig.PartitionConfig[s.Cluster.PartitionID]
	offered = offered && durosConfig.Enabled

	if f.liveDuros, err = duros.Get(ctx, a.seed, s.Namespace); err != nil {
		return err
	}

	reachable := f.liveDuros != nil
	if f.windingDown {
		deployed := &appsv1.Deployment{}
		err = client.IgnoreNotFound(a.seed.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: cloudcontroller.Name}, deployed))
		f.defaultExternalNetwork = cloudcontroller.DeployedExternalNetwork(deployed)
	} else {
		reachable, err = a.askMetalAPI(ctx, f, controlPlane, offered)
	}
	if offered && reachable {
		f.durosSystem = system
	}
	f.classes = storage.Choose(s.ControlPlane, f.durosSystem.StorageClasses)
	return err
}

// askMetalAPI reads each of the firewall's networks at most once, and no others but their parents.
func (a *actuator) askMetalAPI(ctx context.Context, f *facts, controlPlane *extensionsv1alpha1.ControlPlane, aboutStorage bool) (storageReachable bool, err error) {
	api, err := f.shoot.Connect(ctx, a.seed, a.options.Metal, controlPlane.Spec.SecretRef)
	if err != nil {
		return false, err
	}
	known := map[string]metal.Network{}
	lookUp := func(id string) (network metal.Network, err error) {
		if _, ok := known[id]; !ok {
			known[id], err = api.Network(ctx, id)
		}
		return known[id], err
	}
	if f.defaultExternalNetwork, err = cloudcontroller.DefaultExternalNetwork(f.shoot, lookUp); err != nil || !aboutStorage {
		return false, err
	}
	return duros.IsReachable(f.shoot, lookUp)
}

func (a *actuator) gatherPolicies(ctx context.Context, f *facts, cluster *extensionscontroller.Cluster) (err error) {
	f.policies.Shoot = f.shoot
	if len(f.classes.Duros) > 0 {
		f.policies.StorageEndpoints = f.durosSystem.Endpoints
	}
	if f.policies.APIServerHosts, err = a.apiServerHosts(ctx, f, cluster); err != nil {
		return err
	}
	if f.windingDown {
		// Without its isolation, the shoot would get the open policies.
		return f.shoot.CheckIsolation()
	}
	return firewallpolicy.Check(f.policies)
}
