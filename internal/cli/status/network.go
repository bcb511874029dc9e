package status

import (
	"errors"
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

func (v *view) judgeNetwork() {
	switch a := v.answers.network; {
	case a == nil:
	case a.err == nil:
		v.Network = &Network{ID: a.value.ID}
		for _, prefix := range a.value.Prefixes {
			v.Network.Prefixes = append(v.Network.Prefixes, prefix.String())
		}
		slices.Sort(v.Network.Prefixes)
	case isCallFailure(a.err):
		v.gap("network", a.err)
	case v.Phase != Deleting:
		v.trouble("the node network", "is not in metal-api: %s", a.err)
	}

	switch a := v.answers.ips; {
	case a == nil:
	case a.err != nil:
		v.gap("IPs", a.err)
	default:
		v.IPs = []IP{}
		servers := slices.Concat(v.ownServers(metal.Machine.IsFirewallOf), v.ownServers(metal.Machine.IsWorkerOf))
		for _, ip := range a.value {
			// Any IP in the node network keeps that from being freed.
			if users := v.usersOf(ip, servers); len(users) > 0 || v.Network != nil && ip.NetworkID == v.Network.ID {
				v.IPs = append(v.IPs, IP{Address: ip.Address.String(), Network: ip.NetworkID, Static: !ip.Ephemeral, UsedBy: users})
			}
		}
	}
}

// isCallFailure distinguishes a call without a usable answer from an answer that lacks the network.
func isCallFailure(err error) bool {
	_, failed := errors.AsType[*metal.Error](err)
	return failed
}

// usersOf names the uses of an IP by this shoot.
func (v *view) usersOf(ip metal.IP, servers []metal.Machine) []string {
	users, owner := []string{}, v.placed.Owner
	for _, server := range servers {
		if slices.Contains(server.IPs, ip.Address.String()) {
			users = append(users, "server "+server.Name)
		}
	}
	for _, ipTag := range ip.Tags {
		switch {
		case !owner.Owns(ipTag):
		case ipTag == owner.EgressTag():
			users = append(users, "egress")
		case ipTag == owner.Tag():
			users = append(users, "the shoot")
		default:
			_, service, _ := strings.Cut(ipTag, owner.ID+"/")
			users = append(users, "Service "+service)
		}
	}
	slices.Sort(users)
	return users
}
