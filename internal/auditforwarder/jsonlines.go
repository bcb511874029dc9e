package auditforwarder

import (
	"context"
	"net"
)

// jsonLines posts each batch with one event per line.
type jsonLines struct {
	receiver *receiver
	url      string
}

func newJSONLines(config OutputConfig, dir string) (*jsonLines, error) {
	r, err := newReceiver(config, dir, "Bearer", "application/x-ndjson")
	return &jsonLines{receiver: r, url: config.URL}, err
}

func (l *jsonLines) deliver(ctx context.Context, events []event) error {
	pieces, end := make(net.Buffers, 0, 2*len(events)), []byte("\n")
	for _, event := range events {
		pieces = append(pieces, event.json, end)
	}
	answer, err := l.receiver.post(ctx, l.url, pieces)
	if err != nil {
		return err
	}
	return answer.err()
}
