package metal

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/metal-stack/metal-go/api/client/network"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

// Network is a network in metal-api.
type Network struct {
	ID           string
	Name         string
	ProjectID    string
	PartitionID  string
	ParentID     string
	Prefixes     []netip.Prefix
	Labels       map[string]string
	PrivateSuper bool
	Underlay     bool
	Shared       bool
	Created      time.Time
}

// IPv4Prefix returns the network's IPv4 prefix. metal-api lists the address families in random order.
func (n Network) IPv4Prefix() (netip.Prefix, bool) {
	for _, prefix := range n.Prefixes {
		if prefix.Addr().Is4() {
			return prefix, true
		}
	}
	return netip.Prefix{}, false
}

// HasLabel reports whether the network has a label with the key, whatever its value.
func (n Network) HasLabel(key string) bool {
	_, ok := n.Labels[key]
	return ok
}

// Network returns the network with the ID.
func (c *Client) Network(ctx context.Context, id string) (Network, error) {
	if err := requireNonEmpty("network ID", id); err != nil {
		return Network{}, err
	}
	reply, err := c.api.Network.FindNetwork(network.NewFindNetworkParams().WithContext(ctx).WithID(id), nil)
	if err != nil {
		return Network{}, err
	}
	return convertNetwork(reply.Payload)
}

// OwnedNetworks returns the networks that were allocated for the shoot, oldest first.
func (c *Client) OwnedNetworks(ctx context.Context, owner Owner) ([]Network, error) {
	if err := owner.validate(); err != nil {
		return nil, err
	}
	networks, err := c.findNetworks(ctx, &models.V1NetworkFindRequest{
		Projectid:   owner.ProjectID,
		Partitionid: owner.partitionFilter(),
		Labels:      map[string]string{tag.ClusterID: owner.ID},
	})
	// The caller may free these networks, so the filter is checked again here.
	return slices.DeleteFunc(networks, func(n Network) bool {
		return n.ProjectID != owner.ProjectID || n.Labels[tag.ClusterID] != owner.ID
	}), err
}

// NodeNetwork returns the one network with the owner's node CIDR, whoever allocated it.
func (c *Client) NodeNetwork(ctx context.Context, owner Owner, cidr netip.Prefix) (Network, error) {
	if err := owner.validate(); err != nil {
		return Network{}, err
	}
	networks, err := c.findNetworks(ctx, &models.V1NetworkFindRequest{
		Projectid:   owner.ProjectID,
		Partitionid: owner.PartitionID,
		Prefixes:    []string{cidr.String()},
	})
	if err != nil {
		return Network{}, err
	}
	networks = slices.DeleteFunc(networks, func(n Network) bool { return n.ProjectID != owner.ProjectID || !slices.Contains(n.Prefixes, cidr) })
	if len(networks) != 1 {
		return Network{}, errorcode.Configurationf(
			"spec.networking.nodes: project %q must have exactly one network with the prefix %s in partition %q, but has %d",
			owner.ProjectID, cidr, owner.PartitionID, len(networks))
	}
	return networks[0], nil
}

// AllocateNodeNetwork allocates a network for the owner. Every call allocates another, so search first.
func (c *Client) AllocateNodeNetwork(ctx context.Context, owner Owner, name string) (Network, error) {
	if err := owner.validate(); err != nil {
		return Network{}, err
	}
	reply, err := c.api.Network.AllocateNetwork(network.NewAllocateNetworkParams().WithContext(ctx).WithBody(&models.V1NetworkAllocateRequest{
		Name:        name,
		Description: owner.ID,
		Projectid:   owner.ProjectID,
		Partitionid: owner.PartitionID,
		Labels:      map[string]string{tag.ClusterID: owner.ID},
		// The firewall enforces its rules for IPv4 only.
		Addressfamily: models.V1NetworkAllocateRequestAddressfamilyIPV4,
	}), nil)
	if err != nil {
		return Network{}, err
	}
	return convertNetwork(reply.Payload)
}

// FreeNetwork frees a network unless it still has IPs, which it then returns. A missing network counts as freed.
//
// Leaving that check to metal-api is not safe: it releases a dual-stack network's prefixes one by one, and a refusal
// in between leaves a record that breaks every search that meets it.
func (c *Client) FreeNetwork(ctx context.Context, id string) (remaining []IP, err error) {
	if err := requireNonEmpty("network ID", id); err != nil {
		return nil, err
	}
	if ips, err := c.findIPs(ctx, &models.V1IPFindRequest{Networkid: id}); err != nil || len(ips) > 0 {
		return ips, err
	}
	_, err = c.api.Network.FreeNetwork(network.NewFreeNetworkParams().WithContext(ctx).WithID(id), nil)
	return nil, ignoreNotFound(err)
}

func (c *Client) findNetworks(ctx context.Context, filter *models.V1NetworkFindRequest) ([]Network, error) {
	reply, err := c.api.Network.FindNetworks(network.NewFindNetworksParams().WithContext(ctx).WithBody(filter), nil)
	if err != nil {
		return nil, err
	}
	networks, err := convertAll(reply.Payload, convertNetwork)
	slices.SortFunc(networks, func(a, b Network) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return networks, err
}

func convertNetwork(model *models.V1NetworkResponse) (Network, error) {
	if model == nil || ptr.Deref(model.ID, "") == "" {
		return Network{}, incomplete("a network")
	}
	converted := Network{
		ID:           *model.ID,
		Name:         model.Name,
		ProjectID:    model.Projectid,
		PartitionID:  model.Partitionid,
		ParentID:     model.Parentnetworkid,
		Labels:       model.Labels,
		PrivateSuper: ptr.Deref(model.Privatesuper, false),
		Underlay:     ptr.Deref(model.Underlay, false),
		Shared:       model.Shared,
		Created:      time.Time(model.Created),
	}
	for _, text := range model.Prefixes {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return Network{}, fmt.Errorf("reading network %s: %w", converted.ID, err)
		}
		converted.Prefixes = append(converted.Prefixes, prefix)
	}
	return converted, nil
}
