package metalsim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// Default prefixes are cut from these pools, which stay clear of the usual pod and service ranges.
const (
	superPool      = "10.0.0.0/9"
	superLength    = 14
	underlayPool   = "198.18.0.0/16"
	underlayLength = 22
	externalPool   = "198.19.0.0/16"
	externalLength = 24

	defaultIPv4ChildLength = 22
	defaultIPv6ChildLength = 64
)

// Partition is a data centre with its super network, from which private networks are cut, and its underlay.
type Partition struct {
	// ID names the partition.
	ID string
	// IPv4Prefix is that of the super network. It defaults to the first unused /14 of 10.0.0.0/9.
	IPv4Prefix string
	// IPv4ChildLength is the length of a private network's IPv4 prefix. It defaults to 22.
	IPv4ChildLength int
	// IPv6Prefix makes the super network dual-stack.
	IPv6Prefix string
	// IPv6ChildLength is the length of a private network's IPv6 prefix. It defaults to 64.
	IPv6ChildLength int
	// DNSServers are the IPs that machines inherit.
	DNSServers []string
	// NTPServers are the IPs or names that machines inherit.
	NTPServers []string
}

// Network is a network with a chosen id. It is an external one unless Private or Shared is set.
type Network struct {
	// ID names the network.
	ID string
	// PartitionID is optional for an external network.
	PartitionID string
	// ProjectID owns a private network.
	ProjectID string
	// Prefixes default to an unused /24 for an external network, and to one cut per family for a private one.
	Prefixes []string
	// DestinationPrefixes are reached through the network.
	DestinationPrefixes []string
	// Labels are the network's labels.
	Labels map[string]string
	// NAT makes firewalls masquerade towards the network.
	NAT bool
	// Private makes it a child of the partition's super network, as if a user had allocated it.
	Private bool
	// Shared makes it a private network that serves all projects.
	Shared bool
}

// SuperNetworkID returns the id that AddPartition gives to a partition's super network.
func SuperNetworkID(partition string) string {
	return "tenant-super-network-" + partition
}

// UnderlayNetworkID returns the id that AddPartition gives to a partition's underlay network.
func UnderlayNetworkID(partition string) string {
	return "underlay-" + partition
}

// AddPartition adds a partition with its two networks. For an existing one it applies the fields that are set and
// keeps the rest; it fails if that would take a prefix away from under a private network.
func (s *Simulator) AddPartition(partition Partition) error {
	st, unlock := s.lock()
	defer unlock()
	if err := st.addPartition(partition.over(st.sites[partition.ID])); err != nil {
		return fmt.Errorf("adding partition %q: %w", partition.ID, err)
	}
	return nil
}

// over fills the unset fields from an earlier description, then from the defaults.
func (p Partition) over(earlier Partition) Partition {
	p.IPv4Prefix = cmp.Or(p.IPv4Prefix, earlier.IPv4Prefix)
	p.IPv6Prefix = cmp.Or(p.IPv6Prefix, earlier.IPv6Prefix)
	p.IPv4ChildLength = cmp.Or(p.IPv4ChildLength, earlier.IPv4ChildLength, defaultIPv4ChildLength)
	p.IPv6ChildLength = cmp.Or(p.IPv6ChildLength, earlier.IPv6ChildLength, defaultIPv6ChildLength)
	p.DNSServers = listOr(p.DNSServers, earlier.DNSServers)
	p.NTPServers = listOr(p.NTPServers, earlier.NTPServers)
	return p
}

// listOr returns a copy of items or, if there are none, of fallback.
func listOr[T any](items, fallback []T) []T {
	if len(items) == 0 {
		return listOf(fallback)
	}
	return listOf(items)
}

func (st *state) addPartition(p Partition) error {
	if p.IPv4Prefix == "" {
		prefix, err := st.unusedPrefix(superPool, superLength)
		if err != nil {
			return err
		}
		p.IPv4Prefix = prefix.String()
	}
	prefixes, childLengths, err := p.superPrefixes()
	if err != nil {
		return err
	}

	super := st.networkOrNew(SuperNetworkID(p.ID), superNetwork, p.ID)
	if err := st.setPrefixes(super, prefixes); err != nil {
		return err
	}
	super.childLengths = childLengths
	st.networks[super.id] = super
	st.partitions[p.ID], st.sites[p.ID] = p, p

	underlay := st.networkOrNew(UnderlayNetworkID(p.ID), underlayNetwork, p.ID)
	if len(underlay.prefixes) == 0 {
		prefix, err := st.unusedPrefix(underlayPool, underlayLength)
		if err != nil {
			return err
		}
		underlay.prefixes = []netip.Prefix{prefix}
	}
	st.networks[underlay.id] = underlay
	return nil
}

func (p Partition) superPrefixes() ([]netip.Prefix, map[family]int, error) {
	cidrs, lengths := []string{p.IPv4Prefix}, map[family]int{ipv4: p.IPv4ChildLength}
	if p.IPv6Prefix != "" {
		cidrs, lengths[ipv6] = append(cidrs, p.IPv6Prefix), p.IPv6ChildLength
	}
	prefixes, err := parsePrefixes(cidrs)
	if err != nil {
		return nil, nil, err
	}
	for i, prefix := range prefixes {
		f := []family{ipv4, ipv6}[i]
		if familyOf(prefix.Addr()) != f {
			return nil, nil, fmt.Errorf("%s is not an %s prefix", prefix, f)
		}
		if _, fits := freeBlock(prefix.Masked(), lengths[f], nil); !fits {
			return nil, nil, fmt.Errorf("children of length %d cannot be cut from %s", lengths[f], prefix)
		}
	}
	return prefixes, lengths, nil
}

// AddNetwork adds a network. For an existing one it applies the prefixes, labels and NAT flag that are set and keeps
// the rest; it fails if that would take a prefix away from under an IP.
func (s *Simulator) AddNetwork(stock Network) error {
	st, unlock := s.lock()
	defer unlock()
	if err := st.addNetwork(stock); err != nil {
		return fmt.Errorf("adding network %q: %w", stock.ID, err)
	}
	return nil
}

func (st *state) addNetwork(stock Network) error {
	prefixes, prefixErr := parsePrefixes(stock.Prefixes)
	destinations, destinationErr := parsePrefixes(stock.DestinationPrefixes)
	if err := errors.Join(prefixErr, destinationErr); err != nil {
		return err
	}

	n, exists := st.networks[stock.ID]
	if !exists {
		var err error
		if n, err = st.newStockNetwork(stock); err != nil {
			return err
		}
	}
	if len(prefixes) > 0 {
		if err := st.setPrefixes(n, prefixes); err != nil {
			return err
		}
	} else if !exists {
		if err := st.setDefaultPrefixes(n); err != nil {
			return err
		}
	}
	n.destinations = listOr(destinations, n.destinations)
	n.nat = n.nat || stock.NAT
	maps.Copy(n.labels, stock.Labels)
	st.networks[n.id] = n
	return nil
}

func (st *state) newStockNetwork(stock Network) (*network, error) {
	n := st.networkOrNew(stock.ID, externalNetwork, stock.PartitionID)
	n.project, n.vrf = stock.ProjectID, st.newVRF()
	if !stock.Private && !stock.Shared {
		return n, nil
	}

	super, found := st.partitionNetwork(stock.PartitionID, superNetwork)
	if !found {
		return nil, fmt.Errorf("partition %q was not added", stock.PartitionID)
	}
	n.parent, n.kind = super, privateKind(stock.Shared)
	return n, nil
}

func privateKind(shared bool) networkKind {
	if shared {
		return sharedNetwork
	}
	return childNetwork
}

func (st *state) networkOrNew(id string, kind networkKind, partition string) *network {
	if n, exists := st.networks[id]; exists {
		return n
	}
	return &network{id: id, name: id, kind: kind, partition: partition, labels: map[string]string{}, created: now()}
}

func (st *state) setDefaultPrefixes(n *network) (err error) {
	if n.isPrivate() {
		n.prefixes, err = st.cutChildren(n.parent, n.parent.childLengths)
		return err
	}
	prefix, err := st.unusedPrefix(externalPool, externalLength)
	n.prefixes = []netip.Prefix{prefix}
	return err
}

// setPrefixes gives a network chosen prefixes. They must not overlap those of others, since an address is an IP's id.
func (st *state) setPrefixes(n *network, prefixes []netip.Prefix) error {
	prefixes = convert(prefixes, netip.Prefix.Masked)
	for _, old := range n.prefixes {
		inUse := st.countIPs(n, old) > 0 || slices.ContainsFunc(n.children, old.Overlaps)
		if inUse && !slices.Contains(prefixes, old) {
			return fmt.Errorf("its prefix %s is in use", old)
		}
	}
	for _, other := range sortedByID(st.networks) {
		if other == n || other == n.parent || other.parent == n {
			continue
		}
		for _, prefix := range prefixes {
			if slices.ContainsFunc(other.prefixes, prefix.Overlaps) {
				return fmt.Errorf("prefix %s overlaps network %q", prefix, other.id)
			}
		}
	}
	if n.isPrivate() {
		n.parent.returnChildren(n.prefixes...)
		n.parent.children = append(n.parent.children, prefixes...)
	}
	n.prefixes = prefixes
	return nil
}

func (st *state) unusedPrefix(pool string, length int) (netip.Prefix, error) {
	var taken []netip.Prefix
	for _, n := range st.networks {
		taken = append(taken, n.prefixes...)
	}
	prefix, found := freeBlock(netip.MustParsePrefix(pool), length, taken)
	if !found {
		return prefix, fmt.Errorf("no default prefix is left in %s", pool)
	}
	return prefix, nil
}
