package auditforwarder

import (
	"bufio"
	"context"
	"io"

	"golang.org/x/sync/semaphore"
)

// stream writes JSON lines, one batch at a time.
type stream struct {
	to     io.Writer
	buffer *bufio.Writer
	lock   *semaphore.Weighted
}

func newStream(to io.Writer) *stream {
	return &stream{to: to, buffer: bufio.NewWriterSize(to, 64<<10), lock: semaphore.NewWeighted(1)}
}

func (s *stream) deliver(ctx context.Context, events []event) error {
	if err := s.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.lock.Release(1)
	s.buffer.Reset(s.to)
	for _, event := range events {
		// Only whole lines are flushed, so that no log line lands inside an event.
		if len(event.json) >= s.buffer.Available() {
			_ = s.buffer.Flush()
		}
		// The buffer keeps an error for the last Flush.
		_, _ = s.buffer.Write(event.json)
		_ = s.buffer.WriteByte('\n')
	}
	return s.buffer.Flush()
}
