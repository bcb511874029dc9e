package cloudcontroller

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metal-stack/metal-lib/pkg/tag"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const envDefaultExternalNetwork = "METAL_DEFAULT_EXTERNAL_NETWORK_ID"

// DeployedExternalNetwork returns the default external network of a Deployment of metal-ccm, or none.
func DeployedExternalNetwork(deployment *appsv1.Deployment) string {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == envDefaultExternalNetwork {
				return variable.Value
			}
		}
	}
	return ""
}

// FixedExternalNetwork returns the default external network if it follows from the Shoot alone. A forbidden shoot has
// none unless it names one.
func FixedExternalNetwork(s *shoot.Shoot) (id string, isFixed bool) {
	if config := s.ControlPlane.CloudControllerManager; config != nil {
		id = ptr.Deref(config.DefaultExternalNetwork, "")
	}
	return id, id != "" || s.IsForbidden()
}

// Validate checks that the firewall is attached to the default external network that the Shoot names.
func Validate(s *shoot.Shoot) field.ErrorList {
	id, _ := FixedExternalNetwork(s)
	if id == "" || slices.Contains(s.Firewall.Networks, id) {
		return nil
	}
	err := field.NotSupported(field.NewPath(shoot.ControlPlaneConfigPath, "cloudControllerManager", "defaultExternalNetwork"), id, s.Firewall.Networks)
	err.Detail = "must be one of the firewall's networks" + strings.TrimPrefix(err.Detail, "supported values")
	return field.ErrorList{err}
}

// DefaultExternalNetwork chooses the network from which LoadBalancer Services get their IPs, or none.
// It looks up only the networks that the choice depends on.
func DefaultExternalNetwork(s *shoot.Shoot, lookUp func(id string) (metal.Network, error)) (string, error) {
	if id, isFixed := FixedExternalNetwork(s); isFixed {
		return id, nil
	}

	var external, children []metal.Network
	for i, id := range s.Firewall.Networks {
		switch network, err := lookUp(id); {
		case err != nil:
			return "", fmt.Errorf("%s.firewall.networks[%d]: %w", shoot.InfrastructureConfigPath, i, err)
		case !network.HasLabel(tag.NetworkDefaultExternal):
		case network.ParentID == "":
			external = append(external, network)
		default:
			children = append(children, network)
		}
	}
	if len(external) > 0 {
		marked := slices.IndexFunc(external, func(network metal.Network) bool { return network.HasLabel(tag.NetworkDefault) })
		return external[max(marked, 0)].ID, nil
	}
	// Older installations put a private network (a DMZ) in front of shoots instead of an external one.
	for _, network := range children {
		parent, err := lookUp(network.ParentID)
		if err != nil {
			return "", fmt.Errorf("reading the parent of network %s: %w", network.ID, err)
		}
		if parent.PrivateSuper {
			return network.ID, nil
		}
	}
	return "", nil
}
