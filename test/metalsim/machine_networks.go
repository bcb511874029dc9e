package metalsim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
)

// attachment is one network of a machine that is being allocated.
type attachment struct {
	*network
	autoacquire bool
	primary     bool
	ips         []*ipAddress
}

// connect checks the order's networks, gives the machine its IPs and describes the result.
func (st *state) connect(m *machine, o order) ([]*models.V1MachineNetwork, error) {
	attachments, err := st.resolveAttachments(o)
	if err != nil {
		return nil, err
	}
	if err := markPrimary(attachments, o); err != nil {
		return nil, err
	}
	if err := st.attachNamedIPs(attachments, o); err != nil {
		return nil, err
	}
	if underlay, found := st.partitionNetwork(o.partition.ID, underlayNetwork); found && o.role == roleFirewall {
		attachments = append(attachments, &attachment{network: underlay, autoacquire: true})
	}
	if err := st.autoacquire(attachments, o); err != nil {
		return nil, err
	}

	for _, a := range attachments {
		for _, ip := range a.ips {
			ip.setTags(withMachineTag(ip.tags, m.id))
		}
	}
	asn := st.newASN()
	return convert(shuffled(st, attachments), func(a *attachment) *models.V1MachineNetwork { return a.model(asn) }), nil
}

func (st *state) resolveAttachments(o order) ([]*attachment, error) {
	var attachments []*attachment
	for _, pointer := range o.Networks {
		requested := valueOf(pointer)
		n, err := lookUp(st.networks, "network", valueOf(requested.Networkid))
		if err != nil {
			return nil, err
		}
		if n.kind == superNetwork || n.kind == underlayNetwork {
			return nil, fmt.Errorf("%s network %s must not be named in an allocation", n.kind, n.id)
		}
		if attachmentOf(attachments, n) != nil {
			return nil, fmt.Errorf("network %s is named twice", n.id)
		}
		attachments = append(attachments, &attachment{network: n, autoacquire: requested.Autoacquire == nil || *requested.Autoacquire})
	}
	return attachments, nil
}

func attachmentOf(attachments []*attachment, n *network) *attachment {
	if i := slices.IndexFunc(attachments, func(a *attachment) bool { return a.network == n }); i >= 0 {
		return attachments[i]
	}
	return nil
}

// markPrimary finds the one private network that is the machine's own: the unshared one, or else a lone shared one.
func markPrimary(attachments []*attachment, o order) error {
	private := filter(attachments, (*attachment).isPrivate)
	candidates := listOr(filter(private, func(a *attachment) bool { return a.kind == childNetwork }), private)
	if len(candidates) != 1 {
		return fmt.Errorf("exactly one primary private network is needed, but %d were given", len(candidates))
	}
	if len(private) > 1 && o.role != roleFirewall {
		return errors.New("only firewalls may be placed into several private networks")
	}
	for _, a := range private {
		if a.partition != o.partition.ID {
			return fmt.Errorf("private network %s is not in partition %s", a.id, o.partition.ID)
		}
	}
	if candidates[0].project != o.project {
		return fmt.Errorf("private network %s does not belong to project %s", candidates[0].id, o.project)
	}
	candidates[0].primary = true
	return nil
}

func (st *state) attachNamedIPs(attachments []*attachment, o order) error {
	for _, address := range o.Ips {
		ip, err := st.lookUpIP(address)
		if err != nil {
			return err
		}
		if ip.project != o.project {
			return fmt.Errorf("ip %s does not belong to project %s", address, o.project)
		}
		a := attachmentOf(attachments, ip.network)
		if a == nil {
			return fmt.Errorf("ip %s is in none of the given networks", address)
		}
		a.ips, a.autoacquire = append(a.ips, ip), false
	}
	for _, a := range attachments {
		if !a.autoacquire && len(a.ips) == 0 {
			return fmt.Errorf("network %s has neither autoacquire nor an ip", a.id)
		}
	}
	return nil
}

// autoacquire takes one ephemeral IP per network and family, or none at all.
func (st *state) autoacquire(attachments []*attachment, o order) error {
	var acquired []*ipAddress
	for _, a := range filter(attachments, func(a *attachment) bool { return a.autoacquire }) {
		for _, f := range a.families() {
			ip, err := st.acquireIP(a.network, f, o.project)
			if err != nil {
				for _, ip := range acquired {
					delete(st.ips, ip.address)
				}
				return err
			}
			ip.name, ip.description = o.Name, "autoassigned"
			a.ips, acquired = append(a.ips, ip), append(acquired, ip)
		}
	}
	return nil
}

// typeName is the network's type from the machine's viewpoint.
func (a *attachment) typeName() string {
	switch {
	case a.kind == childNetwork:
		return "privateprimaryunshared"
	case a.kind == sharedNetwork && a.primary:
		return "privateprimaryshared"
	case a.kind == sharedNetwork:
		return "privatesecondaryshared"
	default:
		return string(a.kind)
	}
}

// model is a snapshot: later changes to the network do not reach the machine.
func (a *attachment) model(asn int64) *models.V1MachineNetwork {
	return &models.V1MachineNetwork{
		Networkid:           new(a.id),
		Projectid:           new(a.project),
		Networktype:         new(a.typeName()),
		Networktypev2:       new(string(a.kind)),
		Private:             new(a.isPrivate()),
		Underlay:            new(a.kind == underlayNetwork),
		Nat:                 new(a.nat),
		Nattypev2:           new(a.natType()),
		Vrf:                 new(a.vrf),
		Asn:                 &asn,
		Prefixes:            formatPrefixes(a.prefixes),
		Destinationprefixes: formatPrefixes(a.destinations),
		Ips:                 convert(a.ips, func(ip *ipAddress) string { return ip.address.String() }),
	}
}
