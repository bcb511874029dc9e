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

// FreeAll frees every worker that a driver allocated for a shoot that is being deleted.
func FreeAll(ctx context.Context, api *metal.Client, owner metal.Owner, namespace string, recorder events.Recorder) error {
	workers, err := api.Workers(ctx, owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	for _, worker := range workers {
		if worker.IsAllocatedFor(namespace) {
			if err := Free(ctx, api, owner, recorder, worker.ID, worker.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
