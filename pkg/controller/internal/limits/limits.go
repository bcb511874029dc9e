// Package limits holds a shoot to the limits of its credentials in the seed. Admission may have been absent, or may
// have seen other limits.
package limits

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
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
	Limits shoot.Limits
	// Exceeded is all that lies beyond the limits. Refused is the part of it that the shoot does not have yet.
	Exceeded, Refused field.ErrorList
}

// Check judges the shoot. For one within its limits, it reads only the credentials.
func Check(
	ctx context.Context, seed client.Reader, api *metal.Client, cluster *extensionscontroller.Cluster, s *shoot.Shoot, credentials corev1.SecretReference,
) (Verdict, error) {
	secret, err := kubernetesutils.GetSecretByReference(ctx, seed, &credentials)
	if err != nil {
		return Verdict{}, fmt.Errorf("reading the credentials secret: %w", err)
	}
	// An Infrastructure has its own copy of the configuration, which may differ from the Cluster's.
	wanted := shoot.UsageOf(cluster.Shoot)
	wanted.ProjectID, wanted.Networks, wanted.EgressRules = s.Owner.ProjectID, s.Firewall.Networks, s.Firewall.EgressRules

	verdict := Verdict{Limits: shoot.ReadLimits(secret.Data)}
	if verdict.Exceeded = verdict.Limits.Check(wanted, shoot.Usage{}); len(verdict.Exceeded) == 0 {
		return verdict, nil
	}
	held, err := heldUsage(ctx, seed, api, cluster, s.Owner, wanted)
	verdict.Refused = verdict.Limits.Check(wanted, held)
	return verdict, err
}

// heldUsage finds out what the shoot has already. It needs no record of ours, which an older or a restored shoot would lack.
// A shoot holds its project from its node network on, since the controllers refuse a change of the project by themselves.
func heldUsage(
	ctx context.Context, seed client.Reader, api *metal.Client, cluster *extensionscontroller.Cluster, owner metal.Owner, wanted shoot.Usage,
) (shoot.Usage, error) {
	deployment, err := firewall.Get(ctx, seed, cluster.ObjectMeta.Name)
	if err != nil {
		return shoot.Usage{}, err
	}
	// A hibernation attaches nothing and must not depend on metal-api. The wake-up is checked.
	hibernates := shoot.PhaseOf(cluster.Shoot).WantsHibernation()
	if deployment != nil {
		if hibernates {
			return wanted, nil
		}
		return withFirewall(wanted, deployment.Spec.Template.Spec), nil
	}

	infrastructure, err := firewall.GetInfrastructure(ctx, seed, cluster)
	if err != nil {
		return shoot.Usage{}, err
	}
	// A restored Infrastructure has no node CIDR yet, but its Shoot has.
	state, _ := firewall.ReadState(infrastructure)
	reported := ptr.Deref(cluster.Shoot.Status.Networking, gardencorev1beta1.NetworkingStatus{})
	switch {
	case infrastructure.Status.NodesCIDR == nil && len(reported.Nodes) == 0 && len(state) == 0:
		return shoot.Usage{}, nil
	case hibernates:
		return wanted, nil
	}

	running, err := api.Firewalls(ctx, owner)
	if err != nil {
		return shoot.Usage{}, fmt.Errorf("searching for the shoot's firewall: %w", err)
	}
	held := wanted
	held.Networks = nil
	for _, stored := range state {
		held.Networks = append(held.Networks, stored.Spec.Networks...)
	}
	for _, machine := range running {
		held.Networks = append(held.Networks, machine.Networks...)
	}
	return held, nil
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
