// Package limits holds a shoot to the limits of its credentials in the seed. Admission may have been absent, or may
// have seen other limits.
package limits

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Verdict says how a shoot stands to its limits.
type Verdict struct {
	// Exceeded is all that lies beyond the limits. Of the part that the shoot does not have yet, LeftOut is what the
	// operation can do without, and Refused is what has to stop it.
	Exceeded, LeftOut, Refused field.ErrorList
}

// Check judges the shoot, and removes from s what is left out. api must come from s.Connect, which reads the limits. A shoot
// within its limits costs no call.
func Check(ctx context.Context, seed client.Reader, api *metal.Client, cluster *extensionscontroller.Cluster, s *shoot.Shoot) (Verdict, error) {
	// An Infrastructure has its own copy of the configuration, which may differ from the Cluster's.
	wanted := shoot.UsageOf(cluster.Shoot)
	wanted.ProjectID, wanted.Networks, wanted.EgressRules = s.Owner.ProjectID, s.Firewall.Networks, s.Firewall.EgressRules

	var verdict Verdict
	if verdict.Exceeded = s.Limits.Check(wanted, shoot.Usage{}); len(verdict.Exceeded) == 0 {
		return verdict, nil
	}
	held, attached, err := heldUsage(ctx, seed, api, cluster, s.Owner, wanted)
	if err != nil {
		return verdict, err
	}
	if verdict.Refused = s.Limits.Check(wanted, held); attached == nil {
		return verdict, nil
	}
	// The owner may be unable to take an addition back, as in a restore. So it must not stop a shoot that has a firewall.
	verdict.LeftOut = s.Limits.Check(shoot.Usage{ProjectID: wanted.ProjectID, Networks: wanted.Networks, EgressRules: wanted.EgressRules}, held)
	if len(verdict.LeftOut) == 0 {
		return verdict, nil
	}
	wanted.Networks, wanted.EgressRules = nil, nil
	verdict.Refused = s.Limits.Check(wanted, held)
	if err := leaveOut(ctx, api, s, held, attached.RateLimits); err != nil {
		return verdict, err
	}
	return verdict, keepExternalNetwork(ctx, seed, s)
}

// heldUsage finds out what the shoot has already, and returns its firewall if it finds one. It needs no record of ours,
// which an older or a restored shoot would lack. A shoot holds its project from its first server on, since the controllers
// refuse a change of the project by themselves.
func heldUsage(
	ctx context.Context, seed client.Reader, api *metal.Client, cluster *extensionscontroller.Cluster, owner metal.Owner, wanted shoot.Usage,
) (shoot.Usage, *firewallv2.FirewallSpec, error) {
	deployment, err := firewall.Get(ctx, seed, cluster.ObjectMeta.Name)
	if err != nil {
		return shoot.Usage{}, nil, err
	}
	// A hibernation attaches nothing and must not depend on metal-api. The wake-up is checked.
	hibernates := shoot.PhaseOf(cluster.Shoot).WantsHibernation()
	if deployment != nil {
		if hibernates {
			return wanted, nil, nil
		}
		return withFirewall(wanted, deployment.Spec.Template.Spec), &deployment.Spec.Template.Spec, nil
	}

	infrastructure, err := firewall.GetInfrastructure(ctx, seed, cluster)
	if err != nil {
		return shoot.Usage{}, nil, err
	}
	// A restored Infrastructure has no node CIDR yet, but its Shoot has. It claims egress IPs even for a hibernated shoot.
	state, _ := firewall.ReadState(infrastructure)
	reported := ptr.Deref(cluster.Shoot.Status.Networking, gardencorev1beta1.NetworkingStatus{})
	switch isNew := infrastructure.Status.NodesCIDR == nil; {
	case isNew && len(reported.Nodes) == 0 && len(state) == 0:
		return shoot.Usage{}, nil, nil
	case hibernates && !isNew:
		return wanted, nil, nil
	}

	attached, err := findFirewall(ctx, api, owner, state)
	if err != nil {
		return shoot.Usage{}, nil, err
	}
	if attached != nil {
		held := withFirewall(wanted, *attached)
		held.Access = wanted.Access // metal-api does not know it.
		return held, attached, nil
	}
	if hibernates {
		return wanted, nil, nil
	}
	// A shoot that has lost its firewall still has workers.
	workers, err := api.Workers(ctx, owner)
	if err != nil {
		return shoot.Usage{}, nil, fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	if len(workers) == 0 {
		return shoot.Usage{}, nil, nil
	}
	wanted.Networks = nil
	return wanted, nil, nil
}

// findFirewall gathers what is attached to a shoot that has no FirewallDeployment in this seed. It returns nil if neither
// the state nor metal-api knows of a firewall.
func findFirewall(ctx context.Context, api *metal.Client, owner metal.Owner, state firewall.State) (*firewallv2.FirewallSpec, error) {
	running, err := api.Firewalls(ctx, owner)
	if err != nil {
		return nil, fmt.Errorf("searching for the shoot's firewall: %w", err)
	}
	if len(state)+len(running) == 0 {
		return nil, nil
	}
	spec := &firewallv2.FirewallSpec{}
	for _, stored := range state {
		spec.Networks, spec.RateLimits = append(spec.Networks, stored.Spec.Networks...), stored.Spec.RateLimits
	}
	for _, machine := range running {
		spec.Networks = append(spec.Networks, machine.Networks...)
	}
	claimed, err := api.TaggedIPs(ctx, owner, owner.EgressTag())
	if err != nil {
		return nil, fmt.Errorf("searching for the claimed egress IPs: %w", err)
	}
	for _, ip := range claimed {
		spec.EgressRules = append(spec.EgressRules, firewallv2.EgressRuleSNAT{NetworkID: ip.NetworkID, IPs: []string{ip.Address.String()}})
	}
	return spec, nil
}

// withFirewall replaces the parts of a usage that a firewall tells.
func withFirewall(usage shoot.Usage, spec firewallv2.FirewallSpec) shoot.Usage {
	usage.Networks, usage.EgressRules = spec.Networks, nil
	for _, rule := range spec.EgressRules {
		usage.EgressRules = append(usage.EgressRules, metalv1alpha1.EgressRule{NetworkID: rule.NetworkID, IPs: rule.IPs})
	}
	switch {
	case len(spec.AllowedNetworks.Egress) > 0:
		usage.Access = metalv1alpha1.NetworkAccessForbidden
	case spec.DNSServerAddress != "":
		usage.Access = metalv1alpha1.NetworkAccessRestricted
	default:
		usage.Access = metalv1alpha1.NetworkAccessBaseline
	}
	return usage
}
