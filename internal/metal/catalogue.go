package metal

import (
	"context"
	"slices"

	"github.com/metal-stack/metal-go/api/client/image"
	"github.com/metal-stack/metal-go/api/client/partition"
	"github.com/metal-stack/metal-go/api/client/project"
	"github.com/metal-stack/metal-go/api/client/size"
)

// CheckProject fails with the kind NotFound if metal-api has no such project.
func (c *Client) CheckProject(ctx context.Context, id string) error {
	if err := needs("project ID", id); err != nil {
		return err
	}
	_, err := c.api.Project.FindProject(project.NewFindProjectParams().WithContext(ctx).WithID(id), nil)
	return err
}

// CheckPartition fails with the kind NotFound if metal-api has no such partition.
func (c *Client) CheckPartition(ctx context.Context, id string) error {
	if err := needs("partition ID", id); err != nil {
		return err
	}
	_, err := c.api.Partition.FindPartition(partition.NewFindPartitionParams().WithContext(ctx).WithID(id), nil)
	return err
}

// CheckSize fails with the kind NotFound if metal-api has no such machine size.
func (c *Client) CheckSize(ctx context.Context, id string) error {
	if err := needs("size", id); err != nil {
		return err
	}
	_, err := c.api.Size.FindSize(size.NewFindSizeParams().WithContext(ctx).WithID(id), nil)
	return err
}

// IsFirewallImage reports whether a firewall can be allocated with the image. As in an allocation, an ID without a
// patch level stands for the latest patch. It fails with the kind NotFound if no image matches.
func (c *Client) IsFirewallImage(ctx context.Context, id string) (bool, error) {
	if err := needs("image", id); err != nil {
		return false, err
	}
	reply, err := c.api.Image.FindLatestImage(image.NewFindLatestImageParams().WithContext(ctx).WithID(id), nil)
	if err != nil {
		return false, err
	}
	if reply.Payload.ID == nil {
		return false, incomplete("an image")
	}
	return slices.Contains(reply.Payload.Features, "firewall"), nil
}
