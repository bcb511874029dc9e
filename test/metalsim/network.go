package metalsim

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/go-openapi/strfmt"
	"github.com/metal-stack/metal-go/api/models"
)

// networkKind is a network's type as metal-api spells it.
type networkKind string

const (
	superNetwork    networkKind = "super"
	childNetwork    networkKind = "child"
	sharedNetwork   networkKind = "child-shared"
	underlayNetwork networkKind = "underlay"
	externalNetwork networkKind = "external"
)

type network struct {
	id, name, description string
	kind                  networkKind
	partition, project    string
	parent                *network
	prefixes              []netip.Prefix
	destinations          []netip.Prefix
	labels                map[string]string
	nat                   bool
	vrf                   int64
	created               strfmt.DateTime

	// childLengths and children exist on super networks. A child may belong to no network: failures leak them.
	childLengths map[family]int
	children     []netip.Prefix
	// forgotten holds those of the prefixes that a failed free has already given back to IPAM.
	forgotten []netip.Prefix
}

func (n *network) isPrivate() bool {
	return n.parent != nil
}

func (n *network) parentID() string {
	if n.parent == nil {
		return ""
	}
	return n.parent.id
}

func (n *network) prefixesOf(f family) []netip.Prefix {
	return filter(n.prefixes, func(prefix netip.Prefix) bool { return familyOf(prefix.Addr()) == f })
}

// families follow the order of the prefixes, and so do a machine's IPs.
func (n *network) families() []family {
	var families []family
	for _, prefix := range n.prefixes {
		if f := familyOf(prefix.Addr()); !slices.Contains(families, f) {
			families = append(families, f)
		}
	}
	return families
}

func (n *network) natType() string {
	if n.nat {
		return "ipv4-masq"
	}
	return "none"
}

// cutChild takes a prefix out of a super network.
func (n *network) cutChild(f family, length int) (netip.Prefix, error) {
	var refusals []error
	for _, pool := range n.prefixesOf(f) {
		if child, found := freeBlock(pool, length, n.children); found {
			n.children = append(n.children, child)
			return child, nil
		}
		refusals = append(refusals, fmt.Errorf("error creating new prefix from:%[1]s in ipam: invalid_argument: no prefix found in %[1]s with length:%[2]d", pool, length))
	}
	return netip.Prefix{}, fmt.Errorf("cannot allocate free child prefix in ipam: %w", errors.Join(refusals...))
}

func (n *network) returnChildren(prefixes ...netip.Prefix) {
	n.children = filter(n.children, func(child netip.Prefix) bool { return !slices.Contains(prefixes, child) })
}

// cutChildren cuts one prefix per family, in random order. What was cut before a failure stays cut.
func (st *state) cutChildren(super *network, lengths map[family]int) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, f := range shuffled(st, slices.Sorted(maps.Keys(lengths))) {
		prefix, err := super.cutChild(f, lengths[f])
		if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

// checkKnownToIPAM fails for a network that a half-done free has damaged.
func (n *network) checkKnownToIPAM() error {
	if len(n.forgotten) > 0 {
		return fmt.Errorf("prefix usage for cidr:%s not found not_found: %w", n.forgotten[0], unknownToIPAM(n.forgotten[0]))
	}
	return nil
}

func unknownToIPAM(prefix netip.Prefix) error {
	return fmt.Errorf("NotFound: unable to find prefix for cidr:%s", prefix)
}

func (st *state) partitionNetwork(partition string, kind networkKind) (*network, bool) {
	for _, n := range st.networks {
		if n.partition == partition && n.kind == kind {
			return n, true
		}
	}
	return nil, false
}

func (st *state) networkModel(n *network) *models.V1NetworkResponse {
	model := &models.V1NetworkResponse{
		ID:                         &n.id,
		Name:                       n.name,
		Description:                n.description,
		Created:                    n.created,
		Changed:                    n.created,
		Partitionid:                n.partition,
		Projectid:                  n.project,
		Parentnetworkid:            n.parentID(),
		Prefixes:                   formatPrefixes(n.prefixes),
		Destinationprefixes:        formatPrefixes(n.destinations),
		AdditionalAnnouncableCIDRs: []string{},
		Defaultchildprefixlength:   map[string]int64{},
		Labels:                     n.labels,
		Vrf:                        n.vrf,
		Nat:                        &n.nat,
		Nattype:                    new(n.natType()),
		Networktype:                new(string(n.kind)),
		Privatesuper:               new(n.kind == superNetwork),
		Underlay:                   new(n.kind == underlayNetwork),
		Shared:                     n.kind == sharedNetwork,
		Usage:                      st.usage(n, ipv4),
		Consumption:                &models.V1NetworkConsumption{},
	}
	for f, length := range n.childLengths {
		model.Defaultchildprefixlength[string(f)] = int64(length)
	}
	if slices.Contains(n.families(), ipv4) {
		model.Consumption.IPV4 = model.Usage
	}
	if slices.Contains(n.families(), ipv6) {
		model.Consumption.IPV6 = st.usage(n, ipv6)
	}
	return model
}

func (st *state) usage(n *network, f family) *models.V1NetworkUsage {
	var addresses, usedAddresses, blocks, usedBlocks int64
	for _, prefix := range n.prefixesOf(f) {
		addresses += blockCount(prefix, prefix.Addr().BitLen())
		usedAddresses += int64(len(reservedAddresses(prefix)) + st.countIPs(n, prefix))
		if length, isSuper := n.childLengths[f]; isSuper {
			blocks += blockCount(prefix, length)
			usedBlocks += int64(len(filter(n.children, prefix.Overlaps)))
		}
	}
	return &models.V1NetworkUsage{
		AvailableIps:      &addresses,
		UsedIps:           &usedAddresses,
		AvailablePrefixes: &blocks,
		UsedPrefixes:      &usedBlocks,
	}
}
