package metal

import (
	"context"
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/metal-stack/metal-go/api/client/image"
	"github.com/metal-stack/metal-go/api/client/partition"
	"github.com/metal-stack/metal-go/api/client/project"
	"github.com/metal-stack/metal-go/api/client/size"
	"github.com/metal-stack/metal-go/api/models"
)

// CheckProject fails with the kind NotFound if metal-api has no such project.
func (c *Client) CheckProject(ctx context.Context, id string) error {
	if err := requireNonEmpty("project ID", id); err != nil {
		return err
	}
	_, err := c.api.Project.FindProject(project.NewFindProjectParams().WithContext(ctx).WithID(id), nil)
	return err
}

// CheckPartition fails with the kind NotFound if metal-api has no such partition.
func (c *Client) CheckPartition(ctx context.Context, id string) error {
	if err := requireNonEmpty("partition ID", id); err != nil {
		return err
	}
	_, err := c.api.Partition.FindPartition(partition.NewFindPartitionParams().WithContext(ctx).WithID(id), nil)
	return err
}

// CheckInstallation fails unless this metal-api holds the owner's resources. Another installation that accepts the same key
// answers every search with an empty list, which must not be taken for "nothing is left".
func (c *Client) CheckInstallation(ctx context.Context, owner Owner) error {
	unknown, err := "project "+owner.ProjectID, c.CheckProject(ctx, owner.ProjectID)
	if err == nil && owner.PartitionID != AnyPartition {
		unknown, err = "partition "+owner.PartitionID, c.CheckPartition(ctx, owner.PartitionID)
	}
	if !Is(err, NotFound) {
		return err
	}
	// metal-api lets an operator delete a partition that is in use. The project's networks there still show the installation.
	networks, err := c.findNetworks(ctx, &models.V1NetworkFindRequest{Projectid: owner.ProjectID, Partitionid: owner.PartitionID})
	if err != nil || slices.ContainsFunc(networks, func(n Network) bool { return n.ProjectID == owner.ProjectID && n.PartitionID == owner.PartitionID }) {
		return err
	}
	// Gardener retries both codes, and accepts a force deletion only with the second.
	return v1beta1helper.NewErrorWithCodes(fmt.Errorf("metal-api does not know the shoot's %s, so it may be another installation than the one that holds the shoot's servers; "+
		"correct the CloudProfile's endpoint, or delete the shoot by force and then run `%s --endpoint URL` with the right one", unknown, owner.FreeCommand()),
		gardencorev1beta1.ErrorRetryableConfigurationProblem, gardencorev1beta1.ErrorCleanupClusterResources)
}

// CheckSize fails with the kind NotFound if metal-api has no such machine size.
func (c *Client) CheckSize(ctx context.Context, id string) error {
	if err := requireNonEmpty("size", id); err != nil {
		return err
	}
	_, err := c.api.Size.FindSize(size.NewFindSizeParams().WithContext(ctx).WithID(id), nil)
	return err
}

// IsFirewallImage reports whether a firewall can be allocated with the image. As in an allocation, an ID without a
// patch level stands for the latest patch. It fails with the kind NotFound if no image matches.
func (c *Client) IsFirewallImage(ctx context.Context, id string) (bool, error) {
	if err := requireNonEmpty("image", id); err != nil {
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
