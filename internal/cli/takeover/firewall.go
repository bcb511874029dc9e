package takeover

import (
	"strings"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

func (c *check) checkFirewall(s *shoot.Shoot) {
	const subject = "firewall"
	live := c.firewallDeployment
	wanted, err := firewall.Deployment(firewall.Values{Shoot: s, NodeNetworkID: c.nodeNetworkID()}, live)
	switch {
	case c.fail(subject, err):
		return
	case live == nil && c.firewalls == 0 && len(c.machineDeployments) == 0:
		c.warn(subject, "there is none yet; we would allocate one")
		return
	case live == nil:
		c.find(Rolls, subject, "the shoot has no FirewallDeployment; we would adopt a firewall that has the shoot's tag and replace it, or else allocate one")
		return
	case live.DeletionTimestamp != nil:
		c.find(Rolls, subject, "its FirewallDeployment is being deleted; we would allocate a new firewall afterwards")
		return
	}

	before, after := live.Spec.Template.Spec, wanted.Spec.Template.Spec
	if before.Project != after.Project || before.Partition != after.Partition {
		c.find(Fails, subject, "it runs in project %s and partition %s, which cannot change, but the Shoot names %s and %s",
			before.Project, before.Partition, after.Project, after.Partition)
	}
	if changes := firewall.RollingChanges(before, after); len(changes) > 0 {
		c.find(Rolls, subject, "%s; no annotation prevents that, so give the Shoot's %s.firewall the values that run",
			strings.Join(changes, ", "), shoot.InfrastructureConfigPath)
	}
	if live.Spec.Replicas > wanted.Spec.Replicas {
		c.find(Deletes, subject, "it has %d replicas; we would free all but %d", live.Spec.Replicas, wanted.Spec.Replicas)
	} else if c.firewalls > 1 {
		c.warn(subject, "a roll is under way, which goes on")
	}
}

// nodeNetworkID stands in for metal-api's answer. The classes name the network, and a firewall lists it last.
func (c *check) nodeNetworkID() string {
	if id := machineclass.NodeNetwork(c.classes); id != "" {
		return id
	}
	if c.firewallDeployment != nil {
		if networks := c.firewallDeployment.Spec.Template.Spec.Networks; len(networks) > 0 {
			return networks[len(networks)-1]
		}
	}
	return ""
}

// classSpec is empty if the deployment's class is missing or cannot be read. A reconcile writes it anew either way.
func (c *check) classSpec(deployment *machinev1alpha1.MachineDeployment) machineclass.ProviderSpec {
	for _, class := range c.classes {
		if spec, err := machineclass.Decode(&class); err == nil && class.Name == deployment.Spec.Template.Spec.Class.Name {
			return spec
		}
	}
	return machineclass.ProviderSpec{}
}
