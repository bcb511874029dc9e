package metal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/metal-stack/metal-go/api/client/filesystemlayout"
	"github.com/metal-stack/metal-go/api/client/image"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/client/sizeimageconstraint"
	"github.com/metal-stack/metal-go/api/models"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// Refusals say why metal-api would not allocate a worker. A field is empty if metal-api has raised no objection to it.
type Refusals struct {
	Size, Image, Layout string
}

// TryWorker asks whether a size, an image and a layout fit each other, and allocates nothing. An empty layout stands for
// the one that metal-api would choose. It stops at a question that gets no answer, and returns the refusals so far with the error.
func (c *Client) TryWorker(ctx context.Context, partitionID, size, imageID, layout string) (Refusals, error) {
	if err := requireNonEmpty("partition, size or image", partitionID, size, imageID); err != nil {
		return Refusals{}, err
	}
	t := &trial{Client: c, partitionID: partitionID, size: size, image: imageID, layout: layout}
	steps := []func(context.Context) error{t.findSize, t.findImage, t.findLayout, t.tryImageConstraint, t.chooseLayout, t.matchDisks}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return t.Refusals, err
		}
	}
	return t.Refusals, nil
}

// trial holds what the steps of TryWorker have found out. A step is skipped if an earlier one has refused what it needs.
type trial struct {
	*Client
	Refusals

	partitionID, size, image, layout string
	// layoutIsChosen is set once metal-api has chosen the layout.
	layoutIsChosen bool
}

func (t *trial) findSize(ctx context.Context) error {
	err := t.CheckSize(ctx, t.size)
	if Is(err, NotFound) {
		t.Size = "the size does not exist in metal-api"
	}
	return ignoreNotFound(err)
}

// findImage also resolves the image's patch level, because metal-api chooses a layout by the resolved ID.
func (t *trial) findImage(ctx context.Context) error {
	reply, err := t.api.Image.FindLatestImage(image.NewFindLatestImageParams().WithContext(ctx).WithID(t.image), nil)
	switch {
	case Is(err, NotFound):
		t.Image = "the image does not exist in metal-api"
	case err != nil:
		return err
	case reply.Payload.ID == nil:
		return incomplete("an image")
	case !slices.Contains(reply.Payload.Features, roleWorker):
		t.Image = "the image is not one for workers"
	default:
		t.image = *reply.Payload.ID
	}
	return nil
}

func (t *trial) findLayout(ctx context.Context) error {
	if t.layout == "" {
		return nil
	}
	reply, err := t.api.Filesystemlayout.ListFilesystemLayouts(filesystemlayout.NewListFilesystemLayoutsParams().WithContext(ctx), nil)
	if err != nil {
		return err
	}
	var known []string
	for _, layout := range reply.Payload {
		if layout == nil || layout.ID == nil {
			return incomplete("a layout")
		}
		known = append(known, *layout.ID)
	}
	if slices.Sort(known); !slices.Contains(known, t.layout) {
		t.Layout = "the layout does not exist in metal-api, which has " + cmp.Or(excerpt.List(known, ", "), "none")
	}
	return nil
}

func (t *trial) tryImageConstraint(ctx context.Context) (err error) {
	if t.Size != "" || t.Image != "" {
		return nil
	}
	_, err = t.api.Sizeimageconstraint.TrySizeImageConstraint(sizeimageconstraint.NewTrySizeImageConstraintParams().WithContext(ctx).
		WithBody(&models.V1SizeImageConstraintTryRequest{Size: &t.size, Image: &t.image}), nil)
	t.Image, err = refusalIn(err, "size "+t.size+" does not allow the image")
	return err
}

func (t *trial) chooseLayout(ctx context.Context) error {
	if t.Size != "" || t.Image != "" || t.layout != "" {
		return nil
	}
	reply, err := t.api.Filesystemlayout.TryFilesystemLayout(filesystemlayout.NewTryFilesystemLayoutParams().WithContext(ctx).
		WithBody(&models.V1FilesystemLayoutTryRequest{Size: &t.size, Image: &t.image}), nil)
	if err != nil {
		t.Layout, err = refusalIn(err, "metal-api has no layout to choose, so name one, or take another size or image")
		return err
	}
	t.layout, t.layoutIsChosen = ptr.Deref(reply.Payload.ID, ""), true
	return nil
}

// matchDisks refuses a layout only if it fits no server of the size. metal-api checks the disks after it has chosen a
// server, so an allocation is tried again until it meets one that fits.
func (t *trial) matchDisks(ctx context.Context) error {
	if t.Size != "" || t.Layout != "" || t.layout == "" {
		return nil
	}
	servers, err := t.sampleServers(ctx)
	if err != nil {
		return err
	}
	subject := "the layout"
	if t.layoutIsChosen {
		subject = fmt.Sprintf("the layout %q, which metal-api chooses,", t.layout)
	}
	var refusal string
	for _, id := range servers {
		_, err := t.api.Filesystemlayout.MatchFilesystemLayout(filesystemlayout.NewMatchFilesystemLayoutParams().WithContext(ctx).
			WithBody(&models.V1FilesystemLayoutMatchRequest{Machine: &id, Filesystemlayout: &t.layout}), nil)
		if refusal, err = refusalIn(err, fmt.Sprintf("%s fits no server of size %s in partition %s", subject, t.size, t.partitionID)); refusal == "" {
			return err
		}
	}
	t.Layout = refusal
	return nil
}

// sampleServers returns one server's ID for each set of disks that the size has in the partition. Allocated servers count
// too, because a roll reuses those that it frees.
func (t *trial) sampleServers(ctx context.Context) ([]string, error) {
	reply, err := t.api.Machine.FindMachines(machine.NewFindMachinesParams().WithContext(ctx).
		WithBody(&models.V1MachineFindRequest{PartitionID: t.partitionID, Sizeid: t.size}), nil)
	if err != nil {
		return nil, err
	}
	byDisks := map[string]string{}
	for _, server := range reply.Payload {
		if server == nil || server.ID == nil || server.Hardware == nil {
			return nil, incomplete("a machine")
		}
		sizes := map[string]int64{}
		for _, disk := range server.Hardware.Disks {
			if disk != nil {
				sizes[ptr.Deref(disk.Name, "")] = ptr.Deref(disk.Size, 0)
			}
		}
		byDisks[fmt.Sprint(sizes)] = *server.ID
	}
	return slices.Sorted(maps.Values(byDisks)), nil
}

// refusalIn turns a permanent refusal into a reason, and passes any other error on.
func refusalIn(err error, summary string) (reason string, other error) {
	if failure, ok := errors.AsType[*Error](err); ok && failure.Kind == InvalidRequest {
		return summary + ": " + failure.Message, nil
	}
	return "", err
}
