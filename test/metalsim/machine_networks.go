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
	attachments, err := st.gatherAttachments(o)
	if err != nil {
		return nil, wrap("unable to gather networks:", err)
	}
	if err := st.autoacquire(attachments, o); err != nil {
		return nil, wrap("unable to make networks:", err)
	}

	for _, a := range attachments {
		for _, ip := range a.ips {
			ip.setTags(withMachineTag(ip.tags, m.id))
		}
	}
	asn := st.newASN()
	return convert(shuffled(st, attachments), func(a *attachment) *models.V1MachineNetwork { return a.model(asn) }), nil
}

func (st *state) gatherAttachments(o order) ([]*attachment, error) {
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
	return attachments, nil
}

func (st *state) resolveAttachments(o order) ([]*attachment, error) {
	var attachments []*attachment
	for _, pointer := range o.Networks {
		requested := valueOf(pointer)
		n, err := lookUp(st.networks, "network", valueOf(requested.Networkid))
		if err != nil {
			return nil, err
		}
		switch {
		case n.kind == underlayNetwork:
			return nil, fmt.Errorf("underlay networks are not allowed to be set explicitly: %s", n.id)
		case n.kind == superNetwork:
			return nil, fmt.Errorf("private super networks are not allowed to be set explicitly: %s", n.id)
		case attachmentOf(attachments, n) != nil:
			return nil, errors.New("given network ids are not unique")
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
	unshared := filter(private, func(a *attachment) bool { return a.kind == childNetwork })
	candidates := listOr(unshared, private)
	switch {
	case len(unshared) > 1:
		return errors.New("multiple private networks are specified but there must be only one primary private network that must not be shared")
	case len(candidates) == 0:
		return errors.New("no private network given")
	case len(candidates) > 1:
		return errors.New("machines and firewalls are not allowed to be placed into multiple private, shared networks " +
			"(firewall needs an unshared private network and machines may only reside in one private network)")
	case len(private) > 1 && o.role != roleFirewall:
		return errors.New("machines are not allowed to be placed into multiple private networks")
	case candidates[0].project != o.project:
		return errors.New("the given private network does not belong to the project, which is not allowed")
	}
	for _, a := range private {
		if a.partition != o.partition.ID {
			return fmt.Errorf("private network %q must be located in the partition where the machine is going to be placed", a.id)
		}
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
			return fmt.Errorf("given ip %q with project id %q does not belong to the project of this allocation: %s", address, ip.project, o.project)
		}
		a := attachmentOf(attachments, ip.network)
		if a == nil {
			return fmt.Errorf("given ip %q is not in any of the given networks, which is required", address)
		}
		a.ips, a.autoacquire = append(a.ips, ip), false
	}
	for _, a := range attachments {
		if a.isPrivate() && !a.autoacquire && len(a.ips) == 0 {
			return fmt.Errorf("the private network %q has no auto ip acquisition, but no suitable IPs were provided, which would lead into a machine having no ip address", a.id)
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
				return wrap("unable to allocate an ip in network: "+a.id+" ", err)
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
