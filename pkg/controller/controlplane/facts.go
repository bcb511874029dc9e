package controlplane

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	components "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
)

// facts are gathered before anything is written, so that a mistake changes nothing.
type facts struct {
	components.Values

	// windingDown holds for a shoot that hibernates or leaves the seed. Neither metal-api nor the shoot's own API
	// server may hold that up, so what they would decide stays as it is deployed.
	windingDown bool
	// liveDuros is nil if the shoot had no Duros storage before this reconcile.
	liveDuros *durosv1.Duros
	// keepsDurosVolumes holds while volumes remain after Duros was disabled. removesDuros holds once they are gone.
	keepsDurosVolumes, removesDuros bool
}

func (a *actuator) gatherFacts(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (*facts, error) {
	s, err := shoot.ForControlPlane(cluster, controlPlane)
	if err != nil {
		return nil, err
	}
	f := &facts{
		Values:      components.Values{Shoot: s, Pull: a.options.Pull, NetworkPolicies: a.options.Config.NetworkPolicies, WipeProtection: a.options.Config.WipeProtection},
		windingDown: shoot.PhaseOf(cluster.Shoot).IsShuttingDown(),
	}
	if f.Images, err = a.options.Images.For(cluster.Shoot.Spec.Kubernetes.Version); err != nil {
		return nil, err
	}
	if f.NodeCIDR, err = s.NodeCIDR(ctx, a.seed); err != nil {
		return nil, err
	}
	if f.SSHKey, err = a.currentSSHKey(ctx, s); err != nil {
		return nil, err
	}
	if f.SeedAPIURL, err = seedaccess.URL(ctx, a.seed, a.options.SeedAPIHost); err != nil {
		return nil, err
	}
	if f.DevicePattern, err = csilvm.DevicePattern(s.ControlPlane.CsiLvm); err != nil {
		return nil, err
	}
	if ptr.Deref(s.ControlPlane.FeatureGates.DisableDuros, false) {
		if f.HasDurosSuccessor, err = shoot.GetsExtension(ctx, a.seed, cluster, duros.Successor); err != nil {
			return nil, err
		}
	}
	if err := a.gatherNetworkChoices(ctx, f, controlPlane); err != nil {
		return nil, err
	}
	if err := a.gatherDurosRemoval(ctx, f, controlPlane); err != nil {
		return nil, err
	}
	if err := a.gatherLocalStorage(ctx, f, cluster); err != nil {
		return nil, err
	}
	return f, a.gatherPolicies(ctx, f, cluster)
}

// gatherNetworkChoices settles what depends on the firewall's networks: the default external one, and Duros.
func (a *actuator) gatherNetworkChoices(ctx context.Context, f *facts, controlPlane *extensionsv1alpha1.ControlPlane) (err error) {
	s, durosConfig := f.Shoot, a.options.Config.Storage.Duros
	system, offered := durosConfig.PartitionConfig[s.Owner.PartitionID]
	offered = offered && durosConfig.Enabled

	// The successor's Duros resource and its classes are not ours to change.
	if !f.HasDurosSuccessor {
		if f.liveDuros, err = duros.Get(ctx, a.seed, s.Namespace); err != nil {
			return err
		}
	}

	reachable := f.liveDuros != nil || f.HasDurosSuccessor
	if f.windingDown {
		deployed := &appsv1.Deployment{}
		err = client.IgnoreNotFound(a.seed.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: cloudcontroller.Name}, deployed))
		f.DefaultExternalNetwork = cloudcontroller.DeployedExternalNetwork(deployed)
	} else {
		reachable, err = a.askMetalAPI(ctx, f, controlPlane, offered)
	}
	if offered && reachable {
		f.DurosSystem = system
	}
	f.Classes = storage.Choose(s.ControlPlane, f.DurosSystem.StorageClasses)
	return err
}

// askMetalAPI reads each of the firewall's networks at most once, and no others but their parents.
func (a *actuator) askMetalAPI(ctx context.Context, f *facts, controlPlane *extensionsv1alpha1.ControlPlane, aboutStorage bool) (storageReachable bool, err error) {
	api, err := f.Shoot.Connect(ctx, a.seed, a.options.Metal, controlPlane.Spec.SecretRef)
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
	if f.DefaultExternalNetwork, err = cloudcontroller.DefaultExternalNetwork(f.Shoot, lookUp); err != nil || !aboutStorage {
		return false, err
	}
	return duros.IsReachable(f.Shoot, lookUp)
}

func (a *actuator) gatherPolicies(ctx context.Context, f *facts, cluster *extensionscontroller.Cluster) (err error) {
	if f.APIServerHosts, err = a.apiServerHosts(ctx, f, cluster); err != nil {
		return err
	}
	if f.windingDown {
		// Without its isolation, the shoot would get the open policies.
		return f.Shoot.CheckIsolation()
	}
	return firewallpolicy.Check(f.Policies())
}
