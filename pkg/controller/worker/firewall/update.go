package firewall

import (
	"context"
	"fmt"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
)

// findFirewallUpdate returns nil, and asks metal-api nothing, unless the Shoot has a new request for the newest image.
func (f *Firewalls) findFirewallUpdate(ctx context.Context, live *firewallv2.FirewallDeployment) (*firewall.Update, error) {
	if !firewall.AwaitsUpdate(f.shoot, live) {
		return nil, nil
	}
	images, err := f.api.Images(ctx)
	if err != nil {
		return nil, fmt.Errorf("looking for a newer firewall image: %w", err)
	}
	running, err := f.api.Firewalls(ctx, f.shoot.Owner)
	if err != nil {
		return nil, fmt.Errorf("searching for the shoot's firewall: %w", err)
	}
	return &firewall.Update{Images: images, Running: running}, nil
}

// updatedFirewall is wantedFirewall with the update, which may be nil.
func (f *Firewalls) updatedFirewall(live *firewallv2.FirewallDeployment, update *firewall.Update) (*firewallv2.FirewallDeployment, error) {
	wanted, err := f.wantedFirewall(live)
	if err == nil && update != nil {
		update.Apply(f.shoot, wanted, live)
	}
	return wanted, err
}
