package infrastructure

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/ipuse"
)

// releaseAllIPs ends every use of an IP by the shoot: its Services' and its egress claims.
func (o *operation) releaseAllIPs(ctx context.Context) error {
	ips, err := o.api.OwnedIPs(ctx, o.shoot.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's IPs: %w", err)
	}
	for _, ip := range ips {
		if err := o.release(ctx, ip.Address, o.shoot.Owner.Owns); err != nil {
			return err
		}
	}
	return nil
}

func (o *operation) release(ctx context.Context, address netip.Addr, isReleased func(tag string) bool) error {
	return ipuse.Releaser{Log: o.log, Events: o.events, API: o.api, Owner: o.shoot.Owner}.Release(ctx, address, isReleased)
}
