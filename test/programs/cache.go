package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	lockPollInterval = 100 * time.Millisecond
	// quietLockWait is about as long as others hold a lock just to see that nothing changed.
	quietLockWait = 5 * time.Second
)

// update calls change while no other process is changing dir. change works in the empty folder
// scratch and renames finished results into dir, so dir never holds anything half-done.
func (p provider) update(ctx context.Context, dir string, change func(scratch string) error) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	lock, err := p.lock(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	// This also sweeps up after a process that was killed. The children of such a process may still be
	// writing, which is why no scratch folder's name is used twice.
	parent := filepath.Join(dir, ".scratch")
	_ = os.RemoveAll(parent)
	defer func() { _ = os.RemoveAll(parent) }()
	if err := os.MkdirAll(parent, 0o750); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	return change(scratch)
}

// lock waits for an exclusive lock on dir, which lasts until the file is closed or the process ends.
func (p provider) lock(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, ".lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}

	longWait := time.After(quietLockWait)
	for {
		// A blocking flock could not be cancelled.
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ctx.Err()
		}
		if err != nil {
			_ = file.Close()
			return nil, fmt.Errorf("locking %s: %w", dir, err)
		}

		select {
		case <-longWait:
			p.say("Waiting for another process that is preparing %s.", dir)
		case <-time.After(lockPollInterval):
		}
	}
}
