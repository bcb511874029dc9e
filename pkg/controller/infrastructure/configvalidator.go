package infrastructure

import (
	"context"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/limits"
)

// Validate checks an InfrastructureConfig against metal-api before each reconcile and restore. It names every problem at
// once. If metal-api cannot be asked, it reports only that.
func (a *Actuator) Validate(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure) field.ErrorList {
	problems, err := a.validate(ctx, infrastructure)
	switch {
	case err == nil:
		return problems
	case errorcode.IsConfiguration(err):
		return field.ErrorList{asProblem(err)}
	default:
		return field.ErrorList{field.InternalError(field.NewPath("spec"), err)}
	}
}

func (a *Actuator) validate(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure) (field.ErrorList, error) {
	cluster, err := extensionscontroller.GetCluster(ctx, a.seed, infrastructure.Namespace)
	if err != nil || waitsForWakeUp(cluster, infrastructure) {
		return nil, err
	}
	s, err := shootToReconcile(cluster, infrastructure)
	if err != nil {
		return nil, err
	}
	api, err := s.Connect(ctx, a.seed, a.connector, infrastructure.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	// The limits come first and alone, because the other checks would tell of a project or network that is not the shoot's.
	if verdict, err := limits.Check(ctx, a.seed, api, cluster, s); err != nil || len(verdict.Refused) > 0 {
		return verdict.Refused, err
	}
	live, err := firewall.Get(ctx, a.seed, s.Namespace)
	if err != nil {
		return nil, err
	}
	if live == nil {
		// A restored shoot has no FirewallDeployment yet, so its size and image come from the state. Damaged entries are
		// skipped.
		state, _ := firewall.ReadState(infrastructure)
		live = firewall.Predecessor(s, state, nil)
	}

	c := &check{shoot: s, api: api, liveFirewall: live, acceptedNodeCIDRs: acceptedNodeCIDRs(cluster, infrastructure)}
	for _, step := range []func(context.Context) error{c.projectAndPartition, c.nodeNetwork, c.firewallSize, c.firewallImage, c.firewallNetworks, c.egressIPs} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return c.problems, nil
}

// asProblem is for a configuration error that names its field by itself.
func asProblem(err error) *field.Error {
	return field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())
}

// check collects the problems of one configuration. Its steps fail only when metal-api gives no answer.
type check struct {
	shoot        *shoot.Shoot
	api          *metal.Client
	liveFirewall *firewallv2.FirewallDeployment
	// acceptedNodeCIDRs are those that an earlier reconcile has reported.
	acceptedNodeCIDRs []string
	problems          field.ErrorList
}

// exists takes the error of an ID's look-up, and records a problem if the ID is empty or unknown to metal-api.
func (c *check) exists(path *field.Path, id string, err error) (bool, error) {
	if id == "" {
		c.problems = append(c.problems, field.Required(path, ""))
		return false, nil
	}
	if metal.Is(err, metal.NotFound) {
		c.problems = append(c.problems, field.Invalid(path, id, "does not exist in metal-api"))
		return false, nil
	}
	return err == nil, err
}

func (c *check) projectAndPartition(ctx context.Context) error {
	owner := c.shoot.Owner
	if _, err := c.exists(configPath().Child("projectID"), owner.ProjectID, c.api.CheckProject(ctx, owner.ProjectID)); err != nil {
		return err
	}
	_, err := c.exists(configPath().Child("partitionID"), owner.PartitionID, c.api.CheckPartition(ctx, owner.PartitionID))
	return err
}

// nodeNetwork checks a network that the shoot is about to use for the first time. A network that was accepted earlier is not
// checked again, since a running shoot cannot leave it.
func (c *check) nodeNetwork(ctx context.Context) error {
	cidr, err := c.shoot.GivenNodeCIDR()
	if err == nil && cidr.IsValid() && !slices.Contains(c.acceptedNodeCIDRs, cidr.String()) {
		err = checkNewNodeNetwork(ctx, c.api, c.shoot.Owner, cidr)
	}
	if errorcode.IsConfiguration(err) {
		c.problems = append(c.problems, asProblem(err))
		return nil
	}
	return err
}

// firewallSize accepts the size that the firewall already has. A size that was removed from metal-api must not block a running
// shoot.
func (c *check) firewallSize(ctx context.Context) error {
	size := c.shoot.Firewall.Size
	if c.liveFirewall != nil && c.liveFirewall.Spec.Template.Spec.Size == size {
		return nil
	}
	_, err := c.exists(firewallPath().Child("size"), size, c.api.CheckSize(ctx, size))
	return err
}

// firewallImage accepts the image that the firewall already runs. After automatic updates, the image in the Shoot may no longer
// exist.
func (c *check) firewallImage(ctx context.Context) error {
	path, image := firewallPath().Child("image"), firewall.Image(c.shoot.Firewall, c.liveFirewall)
	if c.liveFirewall != nil && c.liveFirewall.Spec.Template.Spec.Image == image {
		return nil
	}
	suitable, err := c.api.IsFirewallImage(ctx, image)
	found, err := c.exists(path, image, err)
	if found && !suitable {
		c.problems = append(c.problems, field.Invalid(path, image, "is not a firewall image"))
	}
	return err
}

func (c *check) firewallNetworks(ctx context.Context) error {
	c.problems = append(c.problems, validation.CheckFirewallNetworks(firewallPath(), c.shoot.Firewall)...)
	for i, id := range c.shoot.Firewall.Networks {
		path := firewallPath().Child("networks").Index(i)
		network, err := c.api.Network(ctx, id)
		found, err := c.exists(path, id, err)
		if err != nil {
			return err
		}
		if reason := c.whyNotAttachable(network); found && reason != "" {
			c.problems = append(c.problems, field.Invalid(path, id, reason))
		}
	}
	return nil
}

func (c *check) whyNotAttachable(network metal.Network) string {
	switch {
	case network.PrivateSuper || network.Underlay:
		return "is a super or underlay network, which cannot be attached"
	case network.ParentID != "" && network.PartitionID != "" && network.PartitionID != c.shoot.Owner.PartitionID:
		return fmt.Sprintf("lies in partition %q, not in %q", network.PartitionID, c.shoot.Owner.PartitionID)
	case network.ParentID != "" && !network.Shared && !c.isNodeNetwork(network):
		return "is a private network that is not shared, so only its own cluster's firewall can attach it"
	default:
		return ""
	}
}

func (c *check) isNodeNetwork(network metal.Network) bool {
	cidr, err := c.shoot.GivenNodeCIDR()
	return err == nil && network.ProjectID == c.shoot.Owner.ProjectID && slices.Contains(network.Prefixes, cidr)
}

func (c *check) egressIPs(ctx context.Context) error {
	for _, egress := range wantedEgressIPs(c.shoot) {
		_, problem, err := egress.read(ctx, c.api, c.shoot.Owner)
		if err != nil {
			return err
		}
		if problem != nil {
			c.problems = append(c.problems, problem)
		}
	}
	return nil
}

func configPath() *field.Path { return field.NewPath(shoot.InfrastructureConfigPath) }

func firewallPath() *field.Path { return configPath().Child("firewall") }
