package metal

import (
	"cmp"
	"context"

	"github.com/metal-stack/metal-go/api/client/partition"
	"github.com/metal-stack/metal-go/api/models"
	"k8s.io/utils/ptr"
)

// Capacity counts the waiting servers of one size in one partition.
type Capacity struct {
	// Free ones can be allocated by the project. Reserved ones are held for other projects.
	Free, Reserved int
}

// Capacity returns what the owner's partition has of a size for its project.
func (c *Client) Capacity(ctx context.Context, owner Owner, size string) (Capacity, error) {
	if err := cmp.Or(owner.validate(), requireNonEmpty("partition ID", owner.PartitionID), requireNonEmpty("size", size)); err != nil {
		return Capacity{}, err
	}
	request := &models.V1PartitionCapacityRequest{ID: owner.PartitionID, Sizeid: size, Projectid: &owner.ProjectID}
	reply, err := c.api.Partition.PartitionCapacity(partition.NewPartitionCapacityParams().WithContext(ctx).WithBody(request), nil)
	if err != nil {
		return Capacity{}, err
	}
	// A size without any server is left out of the reply.
	for _, found := range reply.Payload {
		for _, servers := range ptr.Deref(found, models.V1PartitionCapacity{}).Servers {
			if servers != nil && ptr.Deref(servers.Size, "") == size {
				return Capacity{Free: int(servers.Free), Reserved: int(servers.Allocatable - servers.Free)}, nil
			}
		}
	}
	return Capacity{}, nil
}
