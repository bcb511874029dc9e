package metal

import "net/netip"

const ipLockCount = 64

// LockIP keeps the clients of one Connector from rewriting an IP's tags at the same time.
func (c *Client) LockIP(address netip.Addr) (unlock func()) {
	c.ipLocks.LockKey(address.String())
	return func() { _ = c.ipLocks.UnlockKey(address.String()) }
}
