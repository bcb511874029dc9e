package metal

import (
	"context"
	"fmt"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
)

// Holdings is what is allocated in metal-api, or the part of it that has one cluster's tags.
type Holdings struct {
	Workers, Firewalls []Machine
	IPs                []IP
	Networks           []Network
}

// Holdings lists every project, because metal-api cannot search for a tag's key alone. It is for commands, and too
// costly for a reconcile.
func (c *Client) Holdings(ctx context.Context) (all Holdings, err error) {
	if all.Workers, err = c.findMachines(ctx, &models.V1MachineFindRequest{AllocationRole: roleWorker}); err != nil {
		return Holdings{}, fmt.Errorf("listing the workers: %w", err)
	}
	if all.Firewalls, err = c.findMachines(ctx, &models.V1MachineFindRequest{AllocationRole: roleFirewall}); err != nil {
		return Holdings{}, fmt.Errorf("listing the firewalls: %w", err)
	}
	if all.IPs, err = c.findIPs(ctx, &models.V1IPFindRequest{}); err != nil {
		return Holdings{}, fmt.Errorf("listing the IPs: %w", err)
	}
	if all.Networks, err = c.findNetworks(ctx, &models.V1NetworkFindRequest{}); err != nil {
		return Holdings{}, fmt.Errorf("listing the networks: %w", err)
	}
	return all, nil
}

// Servers returns the workers, and then the firewalls.
func (h Holdings) Servers() []Machine {
	return slices.Concat(h.Workers, h.Firewalls)
}

// ByOwner groups by cluster ID and project, and leaves out what has no cluster's tag. A shared IP is in several groups.
func (h Holdings) ByOwner() map[Owner]Holdings {
	groups := map[Owner]Holdings{}
	add := func(id, project string, to func(*Holdings)) {
		if owner := (Owner{ID: id, ProjectID: project, PartitionID: AnyPartition}); owner.validate() == nil {
			group := groups[owner]
			to(&group)
			groups[owner] = group
		}
	}
	for _, m := range h.Workers {
		add(m.tagValue(tag.ClusterID), m.projectID, func(group *Holdings) { group.Workers = append(group.Workers, m) })
	}
	for _, m := range h.Firewalls {
		add(m.tagValue(tag.ClusterID), m.projectID, func(group *Holdings) { group.Firewalls = append(group.Firewalls, m) })
	}
	for _, ip := range h.IPs {
		for _, id := range ip.users() {
			add(id, ip.ProjectID, func(group *Holdings) { group.IPs = append(group.IPs, ip) })
		}
	}
	for _, n := range h.Networks {
		add(n.Labels[tag.ClusterID], n.ProjectID, func(group *Holdings) { group.Networks = append(group.Networks, n) })
	}
	return groups
}

// DriverNamespace returns the namespace of the shoot for which a machine driver allocated the machine, if one did.
func (m Machine) DriverNamespace() string {
	return m.tagValue(TagKeyNamespace)
}

func (m Machine) tagValue(key string) string {
	return tag.NewTagMap(m.tags)[key]
}

// users returns the ID of each cluster that uses the IP, once.
func (i IP) users() []string {
	var ids []string
	for _, ipTag := range i.Tags {
		if id, ok := userOf(ipTag); ok && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
