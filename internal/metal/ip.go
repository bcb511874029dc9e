package metal

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"k8s.io/utils/ptr"
)

// IP is an allocated address in metal-api.
type IP struct {
	Address   netip.Addr
	ProjectID string
	NetworkID string
	Ephemeral bool
	Tags      []string
	Name      string
	Created   time.Time
}

// MachineID returns the machine to which the IP is bound, if any. metal-api refuses to free such an IP.
func (i IP) MachineID() (string, bool) {
	for _, ipTag := range i.Tags {
		if id, ok := strings.CutPrefix(ipTag, tag.MachineID+"="); ok {
			return id, true
		}
	}
	return "", false
}

// IsUsed reports whether a tag shows that a shoot or a machine uses the IP.
func (i IP) IsUsed() bool {
	_, onMachine := i.MachineID()
	return onMachine || slices.ContainsFunc(i.Tags, func(ipTag string) bool {
		_, ok := userOf(ipTag)
		return ok
	})
}

// IP returns the allocation of an address.
func (c *Client) IP(ctx context.Context, address netip.Addr) (IP, error) {
	reply, err := c.api.IP.FindIP(ip.NewFindIPParams().WithContext(ctx).WithID(address.String()), nil)
	if err != nil {
		return IP{}, err
	}
	return convertIP(reply.Payload)
}

// TaggedIPs returns the IPs of the owner's project that carry the tag.
func (c *Client) TaggedIPs(ctx context.Context, owner Owner, ipTag string) ([]IP, error) {
	if err := owner.validate(); err != nil {
		return nil, err
	}
	return c.findIPs(ctx, &models.V1IPFindRequest{Projectid: owner.ProjectID, Tags: []string{ipTag}})
}

// OwnedIPs returns the IPs that carry any tag of the owner. It lists the whole project, because metal-api matches
// only whole tags and a Service's tag holds the Service's name.
func (c *Client) OwnedIPs(ctx context.Context, owner Owner) ([]IP, error) {
	if err := owner.validate(); err != nil {
		return nil, err
	}
	ips, err := c.ProjectIPs(ctx, owner.ProjectID)
	return slices.DeleteFunc(ips, func(i IP) bool { return !slices.ContainsFunc(i.Tags, owner.Owns) }), err
}

// ProjectIPs returns all IPs of a project.
func (c *Client) ProjectIPs(ctx context.Context, projectID string) ([]IP, error) {
	if err := requireNonEmpty("project", projectID); err != nil {
		return nil, err
	}
	return c.findIPs(ctx, &models.V1IPFindRequest{Projectid: projectID})
}

// SetIPTags replaces all tags of an IP. The last writer wins, so read the IP just before.
func (c *Client) SetIPTags(ctx context.Context, allocation IP, tags []string) error {
	ipType := models.V1IPUpdateRequestTypeStatic
	if allocation.Ephemeral {
		ipType = models.V1IPUpdateRequestTypeEphemeral
	}
	_, err := c.api.IP.UpdateIP(ip.NewUpdateIPParams().WithContext(ctx).WithBody(&models.V1IPUpdateRequest{
		Ipaddress: new(allocation.Address.String()),
		Type:      &ipType,
		// A nil slice would be sent as null, which leaves the tags as they are.
		Tags: append([]string{}, tags...),
	}), nil)
	return err
}

// FreeIP frees an IP. A missing IP counts as freed.
func (c *Client) FreeIP(ctx context.Context, address netip.Addr) error {
	_, err := c.api.IP.FreeIP(ip.NewFreeIPParams().WithContext(ctx).WithID(address.String()), nil)
	return ignoreNotFound(err)
}

func (c *Client) findIPs(ctx context.Context, filter *models.V1IPFindRequest) ([]IP, error) {
	reply, err := c.api.IP.FindIPs(ip.NewFindIPsParams().WithContext(ctx).WithBody(filter), nil)
	if err != nil {
		return nil, err
	}
	ips, err := convertAll(reply.Payload, convertIP)
	slices.SortFunc(ips, func(a, b IP) int { return a.Address.Compare(b.Address) })
	return ips, err
}

func convertIP(model *models.V1IPResponse) (IP, error) {
	if model == nil || model.Type == nil {
		return IP{}, incomplete("an IP")
	}
	address, err := netip.ParseAddr(ptr.Deref(model.Ipaddress, ""))
	if err != nil {
		return IP{}, incomplete("an IP")
	}
	return IP{
		Address:   address,
		ProjectID: ptr.Deref(model.Projectid, ""),
		NetworkID: ptr.Deref(model.Networkid, ""),
		Ephemeral: *model.Type == models.V1IPResponseTypeEphemeral,
		Tags:      model.Tags,
		Name:      model.Name,
		Created:   time.Time(model.Created),
	}, nil
}

// LockIP keeps the clients of one Connector from rewriting an IP's tags at the same time.
func (c *Client) LockIP(address netip.Addr) (unlock func()) {
	c.ipLocks.LockKey(address.String())
	return func() { _ = c.ipLocks.UnlockKey(address.String()) }
}
