package environments

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// desiredState holds all objects that the shoot should have.
type desiredState struct {
	shared       []client.Object
	environments []desiredEnvironment
}

type desiredEnvironment struct {
	metalv1alpha1.Environment

	// objects begin with the namespace.
	objects []client.Object
	// policyError says why the firewall will ignore the egress rules. The environment is created anyway, and stays closed.
	policyError error
}

func (state desiredState) objects() []client.Object {
	objects := slices.Clone(state.shared)
	for _, environment := range state.environments {
		objects = append(objects, environment.objects...)
	}
	return objects
}

func (state desiredState) has(namespace string) bool {
	return slices.ContainsFunc(state.environments, func(environment desiredEnvironment) bool { return environment.Namespace() == namespace })
}

func (a *actuator) desiredState(ctx context.Context, cluster *extensionscontroller.Cluster, config metalv1alpha1.EnvironmentsConfig, granted environments.Grants) (state desiredState, err error) {
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return state, err
	}
	values := environments.Values{DefaultLimits: config.DefaultLimits, DefaultQuota: config.DefaultQuota}
	confined := slices.ContainsFunc(config.Environments, environments.IsConfined)
	if len(config.Environments) > 0 {
		state.shared = environments.Guards(confined)
	}
	if confined {
		if values.ClusterNetworks, err = a.clusterNetworks(ctx, s); err != nil {
			return state, err
		}
		if values.APIServer, err = a.apiServerAddresses(ctx, s, cluster); err != nil {
			return state, err
		}
	}
	for _, environment := range config.Environments {
		desired := desiredEnvironment{Environment: environment, objects: environments.Objects(environment, values)}
		for _, object := range desired.objects {
			if binding, ok := object.(*rbacv1.RoleBinding); ok {
				granted.Restrict(binding)
				if binding.Name == environments.AdminsBinding {
					recordGranted(binding, groupsIn(binding))
				}
			}
		}
		if isolation := s.Isolation(); s.IsForbidden() && isolation != nil {
			if errs := validation.CheckAllowedEgress(field.NewPath("egress"), environment.Egress, isolation.AllowedNetworks.Egress); len(errs) > 0 {
				desired.policyError = errorcode.Configurationf("the firewall ignores all its rules: %w", errs[0])
			}
		}
		state.environments = append(state.environments, desired)
	}
	return state, nil
}

func (a *actuator) clusterNetworks(ctx context.Context, s *shoot.Shoot) ([]string, error) {
	nodes, err := s.NodeCIDR(ctx, a.seed)
	networks := []string{nodes.String()}
	for _, network := range []*string{s.Networking.Pods, s.Networking.Services} {
		if network != nil {
			networks = append(networks, *network)
		}
	}
	return networks, err
}

// apiServerAddresses resolves names, since a NetworkPolicy takes only addresses. The periodic repair picks up a change.
func (a *actuator) apiServerAddresses(ctx context.Context, s *shoot.Shoot, cluster *extensionscontroller.Cluster) (cidrs []string, err error) {
	hosts, err := s.APIServerHosts(ctx, a.seed, cluster)
	if err != nil {
		return nil, err
	}
	for _, host := range hosts {
		addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return nil, fmt.Errorf("looking up the API server: %w", err)
		}
		for _, address := range addresses {
			cidrs = append(cidrs, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()).String())
		}
	}
	slices.Sort(cidrs)
	return slices.Compact(cidrs), nil
}
