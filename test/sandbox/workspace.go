package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const defaultStepTimeout = 3 * time.Minute

// workspace is what a seed and a garden both need before they start.
type workspace struct {
	dir string
	// log is that of the sandbox's own stand-ins.
	log         *slog.Logger
	steps       *steps.Runner
	stepTimeout time.Duration
	programs    programs.Paths
}

// LogDir returns where a sandbox or a garden with the given Dir keeps its logs.
func LogDir(dir string) string {
	return filepath.Join(dir, "logs")
}

// openWorkspace builds the wanted programs if necessary.
func openWorkspace(ctx context.Context, dir string, progress io.Writer, stepTimeout time.Duration, cleanup *steps.Cleanup, wanted ...programs.Program) (*workspace, error) {
	if dir == "" {
		return nil, errors.New("the sandbox needs a folder")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(LogDir(dir), 0o700); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(LogDir(dir), "sandbox.log"))
	if err != nil {
		return nil, err
	}
	cleanup.Add(func() { _ = file.Close() }) // Writes are not buffered.

	w := &workspace{dir: dir, log: slog.New(slog.NewTextHandler(file, nil)), stepTimeout: cmp.Or(stepTimeout, defaultStepTimeout)}
	w.steps = steps.NewRunner(cmp.Or(progress, io.Discard), w.stepTimeout)
	w.programs, err = programs.Ensure(ctx, w.steps, wanted...)
	return w, err
}
