package fakeseed

import (
	"context"
	"errors"
	"time"

	"github.com/gardener/gardener/pkg/utils/retry"
)

type pauseKey struct{}

// WaitByTurns replaces Gardener's retry.Until and retry.UntilTimeout for the whole process. Where the provider would
// sleep between two polls, they call the function from WithPause instead. They time out after a fixed number of polls.
func WaitByTurns() {
	retry.Until = pollByTurns
	retry.UntilTimeout = func(ctx context.Context, interval, _ time.Duration, poll retry.Func) error {
		return pollByTurns(ctx, interval, poll)
	}
}

// WithPause returns the context for an actuator's call. The function usually gives the Controllers a turn.
func WithPause(ctx context.Context, pause func(context.Context)) context.Context {
	return context.WithValue(ctx, pauseKey{}, pause)
}

func pollByTurns(ctx context.Context, _ time.Duration, poll retry.Func) error {
	pause, ok := ctx.Value(pauseKey{}).(func(context.Context))
	if !ok {
		return errors.New("this wait has no context from fakeseed.WithPause")
	}
	for turn := 0; ; turn++ {
		done, err := poll(ctx)
		if done {
			return err
		}
		if turn == maxTurns || ctx.Err() != nil {
			return retry.NewError(context.DeadlineExceeded, err)
		}
		pause(ctx)
	}
}
