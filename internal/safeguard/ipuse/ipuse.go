// Package ipuse ends a shoot's uses of IPs, which are tags in metal-api.
package ipuse

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/go-logr/logr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// Releaser acts for one shoot.
type Releaser struct {
	Log    logr.Logger
	Events events.Recorder
	API    *metal.Client
	Owner  metal.Owner
}

// Release replaces the matching tags of an IP by remainingTags, and frees the IP if it is then ephemeral and unused. It reads
// the IP again, because an update replaces all tags and a listing may be old.
func (r Releaser) Release(ctx context.Context, address netip.Addr, isReleased func(tag string) bool, remainingTags ...string) error {
	defer r.API.LockIP(address)()

	ip, err := r.API.IP(ctx, address)
	switch {
	case metal.Is(err, metal.NotFound):
		return nil
	case err != nil:
		return fmt.Errorf("reading IP %s: %w", address, err)
	case ip.ProjectID != r.Owner.ProjectID || !slices.ContainsFunc(ip.Tags, isReleased):
		return nil
	}

	ip, freed := AfterRelease(ip, isReleased, remainingTags...)
	if freed {
		r.Log.Info("Freeing IP", "ip", address)
		if err := r.API.FreeIP(ctx, address); err != nil {
			return fmt.Errorf("freeing IP %s: %w", address, err)
		}
		r.Events.Record(events.IPFreed, address.String(), "Freed ephemeral IP %s", address)
		return nil
	}
	r.Log.Info("Removing the shoot's tags from IP", "ip", address)
	if err := r.API.SetIPTags(ctx, ip, ip.Tags); err != nil {
		return fmt.Errorf("releasing IP %s: %w", address, err)
	}
	r.Events.Record(events.IPReleased, address.String(), "Gave up the use of IP %s, which stays allocated", address)
	return nil
}

// AfterRelease returns the IP with the tags that Release leaves on it, and whether Release frees it.
func AfterRelease(ip metal.IP, isReleased func(tag string) bool, remainingTags ...string) (_ metal.IP, freed bool) {
	others := slices.DeleteFunc(slices.Clone(ip.Tags), func(tag string) bool { return isReleased(tag) || slices.Contains(remainingTags, tag) })
	ip.Tags = slices.Concat(others, remainingTags)
	return ip, ip.Ephemeral && !ip.IsUsed()
}
