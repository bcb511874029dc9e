package metalsim

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
)

// family is an address family as metal-api spells it.
type family string

const (
	ipv4 family = "IPv4"
	ipv6 family = "IPv6"
)

func familyOf(address netip.Addr) family {
	if address.Is4() {
		return ipv4
	}
	return ipv6
}

// parseFamily accepts the empty string, which leaves the choice to the server.
func parseFamily(name string) (family, error) {
	if f := family(name); f == "" || f == ipv4 || f == ipv6 {
		return f, nil
	}
	return "", badRequest("invalid address family %q", name)
}

func parsePrefixes(cidrs []string) ([]netip.Prefix, error) {
	prefixes := make([]netip.Prefix, 0, len(cidrs))
	for _, cidr := range cidrs {
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil {
			return nil, fmt.Errorf("invalid prefix: %w", err)
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

func formatPrefixes(prefixes []netip.Prefix) []string {
	return convert(prefixes, netip.Prefix.String)
}

// freeBlock returns the lowest block of the length that lies in pool and overlaps nothing taken.
func freeBlock(pool netip.Prefix, length int, taken []netip.Prefix) (netip.Prefix, bool) {
	if length <= pool.Bits() || length > pool.Addr().BitLen() {
		return netip.Prefix{}, false
	}
	for start := pool.Addr(); pool.Contains(start); {
		block := netip.PrefixFrom(start, length)
		overlap := slices.IndexFunc(taken, block.Overlaps)
		if overlap < 0 {
			return block, true
		}
		// Of two overlapping prefixes one holds the other, so the next candidate lies behind the larger.
		start = lastAddress(netip.PrefixFrom(start, min(length, taken[overlap].Bits()))).Next()
	}
	return netip.Prefix{}, false
}

func lastAddress(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	address, _ := netip.AddrFromSlice(bytes)
	return address
}

// reservedAddresses are never handed out: the first of a prefix, and the IPv4 broadcast address.
func reservedAddresses(prefix netip.Prefix) []netip.Addr {
	if prefix.Addr().Is4() && !prefix.IsSingleIP() {
		return []netip.Addr{prefix.Addr(), lastAddress(prefix)}
	}
	return []netip.Addr{prefix.Addr()}
}

// blockCount is the number of blocks of the length in a prefix, capped so that IPv6 counts fit the reply.
func blockCount(prefix netip.Prefix, length int) int64 {
	return min(int64(1)<<min(length-prefix.Bits(), 31), math.MaxInt32)
}
