package steps

import (
	"context"
	"log/slog"
	"time"
)

// Loop calls sync at every Interval until the context ends, as a stand-in's controller. It logs an error once, however
// often it repeats.
func Loop(ctx context.Context, log *slog.Logger, sync func(context.Context) error) {
	var last string
	for {
		switch err := sync(ctx); {
		case err == nil:
			last = ""
		case ctx.Err() == nil && err.Error() != last:
			last = err.Error()
			log.Info("Trying again", "reason", last)
		}

		select {
		case <-ctx.Done():
			return
		case <-time.After(Interval):
		}
	}
}

// Background starts run in a goroutine. The returned function cancels it and waits for it, and may be called again.
func Background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}
