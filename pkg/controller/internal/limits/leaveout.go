package limits

import (
	"context"
	"fmt"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// leaveOut gives the shoot's firewall what it holds, and the allowed additions. What the Shoot has dropped stays too,
// because a refused addition may be meant to take its place.
func leaveOut(ctx context.Context, api *metal.Client, s *shoot.Shoot, held shoot.Usage, heldRates []firewallv2.RateLimit) error {
	allows := func(usage shoot.Usage) bool {
		usage.ProjectID = held.ProjectID
		return len(s.Limits.Check(usage, held)) == 0
	}
	wanted, config := s.Firewall, &s.Firewall
	config.Networks, config.EgressRules, config.RateLimits = nil, nil, nil
	nodes, _ := s.GivenNodeCIDR() // An invalid one is reported elsewhere.
	isAttached := func(id string) bool { return slices.Contains(config.Networks, id) }

	for _, id := range slices.Concat(held.Networks, wanted.Networks) {
		if isAttached(id) || !allows(shoot.Usage{Networks: []string{id}}) {
			continue
		}
		if !slices.Contains(wanted.Networks, id) {
			// The node network is added to every firewall, and is no part of the Shoot's list.
			switch network, err := api.Network(ctx, id); {
			case metal.Is(err, metal.NotFound), err == nil && (slices.Contains(network.Prefixes, nodes) || network.ParentID != "" && !network.Shared):
				continue
			case err != nil:
				return fmt.Errorf("reading the firewall's network %s: %w", id, err)
			}
			for _, rate := range heldRates {
				if rate.NetworkID == id {
					config.RateLimits = append(config.RateLimits, metalv1alpha1.RateLimit{NetworkID: id, RateLimit: rate.Rate})
				}
			}
		}
		config.Networks = append(config.Networks, id)
	}
	for _, rate := range wanted.RateLimits {
		if isAttached(rate.NetworkID) {
			config.RateLimits = append(config.RateLimits, rate)
		}
	}

	claimed, err := api.TaggedIPs(ctx, s.Owner, s.Owner.EgressTag())
	if err != nil {
		return fmt.Errorf("searching for the shoot's egress IPs: %w", err)
	}
	// An IP that the Shoot has dropped may have been freed since.
	isGone := func(ip string) bool {
		return !slices.ContainsFunc(wanted.EgressRules, func(rule metalv1alpha1.EgressRule) bool { return slices.Contains(rule.IPs, ip) }) &&
			!slices.ContainsFunc(claimed, func(other metal.IP) bool { return other.Address.String() == ip })
	}
	for _, rule := range slices.Concat(held.EgressRules, wanted.EgressRules) {
		for _, ip := range rule.IPs {
			single := metalv1alpha1.EgressRule{NetworkID: rule.NetworkID, IPs: []string{ip}}
			switch i := slices.IndexFunc(config.EgressRules, func(other metalv1alpha1.EgressRule) bool { return other.NetworkID == rule.NetworkID }); {
			case !isAttached(rule.NetworkID), isGone(ip), !allows(shoot.Usage{EgressRules: []metalv1alpha1.EgressRule{single}}):
			case i < 0:
				config.EgressRules = append(config.EgressRules, single)
			case !slices.Contains(config.EgressRules[i].IPs, ip):
				config.EgressRules[i].IPs = append(config.EgressRules[i].IPs, ip)
			}
		}
	}
	return nil
}

// keepExternalNetwork leaves metal-ccm its default external network if the Shoot's is left out.
func keepExternalNetwork(ctx context.Context, seed client.Reader, s *shoot.Shoot) error {
	if len(cloudcontroller.Validate(s)) == 0 {
		return nil
	}
	deployed := &appsv1.Deployment{}
	if err := seed.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: cloudcontroller.Name}, deployed); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the Deployment of metal-ccm: %w", err)
	}
	s.ControlPlane.CloudControllerManager.DefaultExternalNetwork = nil
	if id := cloudcontroller.DeployedExternalNetwork(deployed); slices.Contains(s.Firewall.Networks, id) {
		s.ControlPlane.CloudControllerManager.DefaultExternalNetwork = &id
	}
	return nil
}
