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
	turn   *semaphore.Weighted
}

func newStream(to io.Writer) *stream {
	return &stream{to: to, buffer: bufio.NewWriterSize(to, 64<<10), turn: semaphore.NewWeighted(1)}
}

func (s *stream) deliver(ctx context.Context, events []event) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	s.buffer.Reset(s.to)
	for _, event := range events {
		// Whole lines keep the log's own from landing inside an event.
		if len(event.json) >= s.buffer.Available() {
			_ = s.buffer.Flush()
		}
		// The buffer keeps an error for the last Flush.
		_, _ = s.buffer.Write(event.json)
		_ = s.buffer.WriteByte('\n')
	}
	return s.buffer.Flush()
}
