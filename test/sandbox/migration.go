package sandbox

import (
	"context"
)

// AddSeed starts another seed with the same provider and the same metal-api, as a destination for migrations. It stops
// with this sandbox at the latest.
func (s *Sandbox) AddSeed(ctx context.Context, name string) (*Sandbox, error) {
	other := &Sandbox{Metal: s.Metal, LogDir: s.LogDir, Binary: s.Binary, Progress: s.Progress, workspace: s.workspace, supplier: s.supplier, onStocked: s.onStocked}
	other.cleanup.Add(other.shoots.Run)
	s.cleanup.Add(other.Stop)
	if err := other.startSeed(ctx, name, s.seed.Options.Provider, s.seed.Options.Garden); err != nil {
		return nil, err
	}
	return other, nil
}

// Receive makes this the seed of a shoot whose Migrate has succeeded. Its next Reconcile restores it here. The shoot
// may have come from this same seed, because a migration leaves nothing of it behind.
func (s *Sandbox) Receive(shoot *Shoot) {
	shoot.MoveTo(s.seed)
}
