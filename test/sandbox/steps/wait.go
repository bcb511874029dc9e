package steps

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Interval is how often the sandbox polls. On two cores, a shorter interval costs more CPU time than it saves in waiting.
const Interval = 250 * time.Millisecond

type finalError struct{ error }

// Final marks an error that ends WaitFor at once.
func Final(err error) error {
	return finalError{err}
}

// WaitFor calls check until it returns nil or a Final error. If the context ends first, the error names what was
// awaited and the last thing that stood in the way.
func WaitFor(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		// Keep the previous error if this one only says that the deadline has passed.
		if last == nil || !expired(ctx, err) {
			last = err
		}

		select {
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting for %s: %w", context.Cause(ctx), what, last)
		case <-time.After(Interval):
		}
	}
}

func expired(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded)
}
