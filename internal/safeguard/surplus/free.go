package surplus

import (
	"context"
	"fmt"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// Free frees a worker that has no Machine, unless it has passed on to another owner.
func Free(ctx context.Context, api *metal.Client, owner metal.Owner, recorder events.Recorder, id, name string) error {
	freed, err := api.FreeWorker(ctx, owner, id, name)
	if err != nil {
		return fmt.Errorf("freeing machine %s: %w", id, err)
	}
	if freed {
		recorder.Record(events.MachineFreed, id, "Freed machine %s, which was allocated as %s and had no Machine", id, name)
	}
	return nil
}
