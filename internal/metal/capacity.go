package metal

import (
	"context"

	"github.com/metal-stack/metal-go/api/client/partition"
	"github.com/metal-stack/metal-go/api/client/size"
	"github.com/metal-stack/metal-go/api/models"
	"k8s.io/utils/ptr"
)

// Capacity counts the waiting servers of one size in one partition.
type Capacity struct {
	// Free ones can be allocated by the project. Reserved ones are held for other projects.
	Free, Reserved int
}

// Capacity returns what a partition has of a size for a project. With an empty project ID, all reservations count as others'.
func (c *Client) Capacity(ctx context.Context, partitionID, size, projectID string) (Capacity, error) {
	if err := requireNonEmpty("partition ID or size", partitionID, size); err != nil {
		return Capacity{}, err
	}
	request := &models.V1PartitionCapacityRequest{ID: partitionID, Sizeid: size, Projectid: &projectID}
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

// UnusedReservations returns by project how many more servers of a size each of its reservations promises in a partition.
// Together they may promise more than the partition has.
func (c *Client) UnusedReservations(ctx context.Context, partitionID, sizeID string) (map[string][]int, error) {
	if err := requireNonEmpty("partition ID or size", partitionID, sizeID); err != nil {
		return nil, err
	}
	request := &models.V1SizeReservationListRequest{Partitionid: partitionID, Sizeid: sizeID}
	reply, err := c.api.Size.SizeReservationsUsage(size.NewSizeReservationsUsageParams().WithContext(ctx).WithBody(request), nil)
	if err != nil {
		return nil, err
	}
	unused := map[string][]int{}
	for _, usage := range reply.Payload {
		if usage == nil || usage.Partitionid == nil || usage.Projectid == nil || usage.Amount == nil || usage.Usedamount == nil {
			return nil, incomplete("a size reservation")
		}
		// The reply also lists a reservation's other partitions.
		if *usage.Partitionid == partitionID {
			unused[*usage.Projectid] = append(unused[*usage.Projectid], int(*usage.Amount-*usage.Usedamount))
		}
	}
	return unused, nil
}
