package metal

import (
	"context"
	"slices"
	"time"

	"github.com/metal-stack/metal-go/api/client/image"
	"github.com/metal-stack/metal-go/api/client/partition"
	"github.com/metal-stack/metal-go/api/client/size"
	"github.com/metal-stack/metal-go/api/models"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// Inventory is what an installation has, by ID.
type Inventory struct {
	// Partitions holds the sizes of which each has machines, whether free or not.
	Partitions map[string]sets.Set[string]
	Sizes      map[string]Hardware
	Images     map[string]ImageDetails
}

// Hardware is what a machine needs to be of a size.
type Hardware struct {
	Cores, MemoryBytes, GPUs Bounds
}

// Bounds are those of an amount. They are zero where a size sets none.
type Bounds struct {
	Min, Max int64
}

// ImageDetails say what an image is good for.
type ImageDetails struct {
	ForMachines, ForFirewalls bool
	Classification            string
	// Expires is zero for an image without a date.
	Expires time.Time
}

// Inventory lists all partitions, sizes and images. Any valid credentials may do that.
func (c *Client) Inventory(ctx context.Context) (inventory Inventory, err error) {
	if inventory.Sizes, err = c.listSizes(ctx); err != nil {
		return Inventory{}, err
	}
	if inventory.Images, err = c.Images(ctx); err != nil {
		return Inventory{}, err
	}
	if inventory.Partitions, err = c.listPartitions(ctx); err != nil {
		return Inventory{}, err
	}
	return inventory, nil
}

func (c *Client) listSizes(ctx context.Context) (map[string]Hardware, error) {
	reply, err := c.api.Size.ListSizes(size.NewListSizesParams().WithContext(ctx), nil)
	if err != nil {
		return nil, err
	}
	sizes := map[string]Hardware{}
	for _, model := range reply.Payload {
		if model == nil || ptr.Deref(model.ID, "") == "" || slices.Contains(model.Constraints, nil) {
			return nil, incomplete("a size")
		}
		sizes[*model.ID] = hardwareOf(model.Constraints)
	}
	return sizes, nil
}

func hardwareOf(constraints []*models.V1SizeConstraint) (hardware Hardware) {
	for _, constraint := range constraints {
		bounds := Bounds{Min: max(constraint.Min, 0), Max: max(constraint.Max, 0)}
		switch ptr.Deref(constraint.Type, "") {
		case models.V1SizeConstraintTypeCores:
			hardware.Cores = bounds
		case models.V1SizeConstraintTypeMemory:
			hardware.MemoryBytes = bounds
		case models.V1SizeConstraintTypeGpu:
			// Each model of GPU has a constraint of its own.
			hardware.GPUs = Bounds{Min: hardware.GPUs.Min + bounds.Min, Max: hardware.GPUs.Max + bounds.Max}
		}
	}
	return hardware
}

// Images lists all images by their IDs.
func (c *Client) Images(ctx context.Context) (map[string]ImageDetails, error) {
	reply, err := c.api.Image.ListImages(image.NewListImagesParams().WithContext(ctx), nil)
	if err != nil {
		return nil, err
	}
	images := map[string]ImageDetails{}
	for _, model := range reply.Payload {
		if model == nil || ptr.Deref(model.ID, "") == "" {
			return nil, incomplete("an image")
		}
		details := ImageDetails{
			ForMachines:    slices.Contains(model.Features, "machine"),
			ForFirewalls:   slices.Contains(model.Features, "firewall"),
			Classification: model.Classification,
		}
		// An unset date arrives as Go's zero time or as the start of 1970.
		if date := model.ExpirationDate; date != nil && time.Time(*date).Unix() > 0 {
			details.Expires = time.Time(*date).UTC()
		}
		images[*model.ID] = details
	}
	return images, nil
}

func (c *Client) listPartitions(ctx context.Context) (map[string]sets.Set[string], error) {
	reply, err := c.api.Partition.ListPartitions(partition.NewListPartitionsParams().WithContext(ctx), nil)
	if err != nil {
		return nil, err
	}
	partitions := map[string]sets.Set[string]{}
	for _, model := range reply.Payload {
		if model == nil || ptr.Deref(model.ID, "") == "" {
			return nil, incomplete("a partition")
		}
		partitions[*model.ID] = sets.New[string]()
	}

	stock, err := c.api.Partition.PartitionCapacity(partition.NewPartitionCapacityParams().WithContext(ctx).WithBody(&models.V1PartitionCapacityRequest{}), nil)
	if err != nil {
		return nil, err
	}
	for _, model := range stock.Payload {
		if model == nil || model.ID == nil || slices.Contains(model.Servers, nil) {
			return nil, incomplete("a partition's capacity")
		}
		for _, servers := range model.Servers {
			if sizes, listed := partitions[*model.ID]; listed && servers.Size != nil && servers.Total > 0 {
				sizes.Insert(*servers.Size)
			}
		}
	}
	return partitions, nil
}
