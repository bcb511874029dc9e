package infrastructure

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// claimSettleTime is how long a new claim waits before it is read back. metal-api has no conditional update, so a
// shoot on another seed that read the IP at the same moment overwrites our tag within this time.
const claimSettleTime = time.Second

// egressIP is an address in the Shoot's egress rules.
type egressIP struct {
	address   netip.Addr
	networkID string
	path      *field.Path
}

// wantedEgressIPs skips the malformed addresses, which validation.CheckFirewallNetworks reports.
func wantedEgressIPs(s *shoot.Shoot) (wanted []egressIP) {
	for i, rule := range s.Firewall.EgressRules {
		for j, text := range rule.IPs {
			if address, err := netip.ParseAddr(text); err == nil {
				path := firewallPath().Child("egressRules").Index(i).Child("ips").Index(j)
				wanted = append(wanted, egressIP{address: address, networkID: rule.NetworkID, path: path})
			}
		}
	}
	return wanted
}

// read returns the IP if the owner has claimed it or may do so.
func (e egressIP) read(ctx context.Context, api *metal.Client, owner metal.Owner) (metal.IP, *field.Error, error) {
	ip, err := api.IP(ctx, e.address)
	var reason string
	switch {
	case err != nil && !metal.Is(err, metal.NotFound):
		return ip, nil, err
	// The error does not describe another project's IP, whose tags this user may not see.
	case err != nil, ip.ProjectID != owner.ProjectID:
		reason = fmt.Sprintf("is not allocated in project %s; allocate it there as a static IP", owner.ProjectID)
	case ip.NetworkID != e.networkID:
		reason = fmt.Sprintf("belongs to network %q, not to %q", ip.NetworkID, e.networkID)
	case ip.Ephemeral:
		reason = "is ephemeral; make it static"
	case len(ip.Tags) > 0 && !slices.Contains(ip.Tags, owner.EgressTag()):
		reason = fmt.Sprintf("is already in use, with the tags %q", ip.Tags)
	default:
		return ip, nil, nil
	}
	return ip, field.Invalid(e.path, e.address.String(), reason), nil
}

// reconcileEgressIPs claims the wanted IPs and gives up the claim on others. It frees none.
func (o *operation) reconcileEgressIPs(ctx context.Context) error {
	// A mistyped address must not give up the claim on the address that was meant.
	if errs := validation.CheckFirewallNetworks(firewallPath(), o.shoot.Firewall); len(errs) > 0 {
		return errorcode.Configurationf("%w", errs.ToAggregate())
	}
	wanted := wantedEgressIPs(o.shoot)
	claimed, err := o.API.TaggedIPs(ctx, o.Owner, o.Owner.EgressTag())
	if err != nil {
		return fmt.Errorf("searching for the claimed egress IPs: %w", err)
	}

	unclaimed := slices.DeleteFunc(slices.Clone(wanted), func(egress egressIP) bool {
		return slices.ContainsFunc(claimed, func(ip metal.IP) bool { return ip.Address == egress.address })
	})
	if err := o.claimAll(ctx, unclaimed); err != nil {
		return err
	}

	for _, ip := range claimed {
		if !slices.ContainsFunc(wanted, func(egress egressIP) bool { return egress.address == ip.Address }) {
			if err := o.Release(ctx, ip.Address, func(tag string) bool { return tag == o.Owner.EgressTag() }); err != nil {
				return err
			}
		}
	}
	return nil
}

// claimAll tags the IPs, and then claims them once more to see whether another shoot won in the meantime.
func (o *operation) claimAll(ctx context.Context, ips []egressIP) error {
	claimEach := func() error {
		for _, egress := range ips {
			if err := o.claim(ctx, egress); err != nil {
				return fmt.Errorf("claiming egress IP %s: %w", egress.address, err)
			}
		}
		return nil
	}
	if err := claimEach(); err != nil || len(ips) == 0 {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(claimSettleTime):
		return claimEach()
	}
}

func (o *operation) claim(ctx context.Context, egress egressIP) error {
	defer o.API.LockIP(egress.address)()

	ip, problem, err := egress.read(ctx, o.API, o.Owner)
	switch {
	case err != nil:
		return err
	case problem != nil:
		return errorcode.Configurationf("%w", problem)
	case len(ip.Tags) > 0:
		return nil
	}
	o.Log.Info("Claiming egress IP", "ip", ip.Address)
	if err := o.API.SetIPTags(ctx, ip, []string{o.Owner.EgressTag()}); err != nil {
		return err
	}
	o.Events.Record(events.EgressIPClaimed, ip.Address.String(), "Claimed egress IP %s in network %s", ip.Address, ip.NetworkID)
	return nil
}
