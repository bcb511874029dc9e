package metalsim

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-openapi/strfmt"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
)

type ipAddress struct {
	address           netip.Addr
	prefix            netip.Prefix
	network           *network
	allocationUUID    string
	project           string
	name, description string
	static            bool
	tags              []string
	created, changed  strfmt.DateTime
}

func machineTag(machineID string) string {
	return tag.MachineID + "=" + machineID
}

func (ip *ipAddress) setTags(tags []string) {
	ip.tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	ip.changed = now()
}

func (ip *ipAddress) hasMachineScope() bool {
	return slices.ContainsFunc(ip.tags, func(t string) bool { return strings.HasPrefix(t, tag.MachineID) })
}

func (ip *ipAddress) typeName() string {
	if ip.static {
		return models.V1IPResponseTypeStatic
	}
	return models.V1IPResponseTypeEphemeral
}

func (ip *ipAddress) model() *models.V1IPResponse {
	return &models.V1IPResponse{
		Ipaddress:      new(ip.address.String()),
		Allocationuuid: &ip.allocationUUID,
		Networkid:      &ip.network.id,
		Projectid:      &ip.project,
		Name:           ip.name,
		Description:    ip.description,
		Type:           new(ip.typeName()),
		Tags:           listOf(ip.tags),
		Created:        ip.created,
		Changed:        ip.changed,
	}
}

func (st *state) sortedIPs() []*ipAddress {
	return slices.SortedFunc(maps.Values(st.ips), func(a, b *ipAddress) int { return a.address.Compare(b.address) })
}

func (st *state) countIPs(n *network, prefix netip.Prefix) int {
	count := 0
	for _, ip := range st.ips {
		if ip.network == n && ip.prefix == prefix {
			count++
		}
	}
	return count
}

func (st *state) lookUpIP(id string) (*ipAddress, error) {
	address, err := netip.ParseAddr(id)
	if err != nil || st.ips[address] == nil {
		return nil, notFound("ip", id)
	}
	return st.ips[address], nil
}

// acquireIP takes the lowest free address of the first prefix that has room.
func (st *state) acquireIP(n *network, f family, project string) (*ipAddress, error) {
	for _, prefix := range n.prefixesOf(f) {
		for address := prefix.Addr(); prefix.Contains(address); address = address.Next() {
			if !st.isTaken(prefix, address) {
				return st.recordIP(n, prefix, address, project)
			}
		}
	}
	return nil, failure(http.StatusInternalServerError, "Internal cannot allocate free ip in ipam, no ips left")
}

func (st *state) acquireSpecificIP(n *network, id, project string) (*ipAddress, error) {
	address, err := netip.ParseAddr(id)
	if err != nil {
		return nil, fmt.Errorf("unable to parse specific ip: %w", err)
	}
	for _, prefix := range n.prefixes {
		if !prefix.Contains(address) {
			continue
		}
		if st.isTaken(prefix, address) {
			return nil, failure(http.StatusConflict, "Conflict ip already allocated")
		}
		return st.recordIP(n, prefix, address, project)
	}
	return nil, errors.New("specific ip not contained in any of the defined prefixes")
}

func (st *state) isTaken(prefix netip.Prefix, address netip.Addr) bool {
	return st.ips[address] != nil || slices.Contains(reservedAddresses(prefix), address)
}

func (st *state) recordIP(n *network, prefix netip.Prefix, address netip.Addr, project string) (*ipAddress, error) {
	if slices.Contains(n.forgotten, prefix) {
		return nil, fmt.Errorf("cannot allocate ip in prefix %s in ipam: invalid_argument: %w", prefix, unknownToIPAM(prefix))
	}
	ip := &ipAddress{address: address, prefix: prefix, network: n, project: project, allocationUUID: st.newID(), created: now()}
	ip.changed = ip.created
	st.ips[address] = ip
	return ip, nil
}
