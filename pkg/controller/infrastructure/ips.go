package infrastructure

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/journal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

const ipLockCount = 64

// releaseAllIPs ends every use of an IP by the shoot: its Services' and its egress claims.
func (o *operation) releaseAllIPs(ctx context.Context) error {
	ips, err := o.api.ClusterIPs(ctx, o.shoot.Cluster)
	if err != nil {
		return fmt.Errorf("searching for the shoot's IPs: %w", err)
	}
	for _, ip := range ips {
		if err := o.release(ctx, ip.Address, o.shoot.Cluster.Owns); err != nil {
			return err
		}
	}
	return nil
}

// release removes the matching tags from an IP, or frees it if it is ephemeral and nobody else uses it.
// It reads the IP anew, because an update replaces all tags and a listing may be old.
func (o *operation) release(ctx context.Context, address netip.Addr, isReleased func(tag string) bool) error {
	defer o.lock(address)()

	ip, err := o.api.IP(ctx, address)
	switch {
	case metal.Is(err, metal.NotFound):
		return nil
	case err != nil:
		return fmt.Errorf("reading IP %s: %w", address, err)
	case ip.ProjectID != o.shoot.Cluster.ProjectID || !slices.ContainsFunc(ip.Tags, isReleased):
		return nil
	}

	ip.Tags = slices.DeleteFunc(ip.Tags, isReleased)
	if ip.Ephemeral && !ip.IsUsed() {
		o.log.Info("Freeing IP", "ip", address)
		if err := o.api.FreeIP(ctx, address); err != nil {
			return fmt.Errorf("freeing IP %s: %w", address, err)
		}
		o.journal.Record(journal.IPFreed, address.String(), "Freed ephemeral IP %s", address)
		return nil
	}
	o.log.Info("Removing the shoot's tags from IP", "ip", address)
	if err := o.api.SetIPTags(ctx, ip, ip.Tags); err != nil {
		return fmt.Errorf("releasing IP %s: %w", address, err)
	}
	o.journal.Record(journal.IPReleased, address.String(), "Gave up the use of IP %s, which stays allocated", address)
	return nil
}

func (o *operation) lock(address netip.Addr) (unlock func()) {
	o.ipLocks.LockKey(address.String())
	return func() { _ = o.ipLocks.UnlockKey(address.String()) }
}
