package auditforwarder

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxEventSize and MaxBatchEvents are what the API server is told to keep to.
	MaxEventSize   = 256 << 10
	MaxBatchEvents = 32
	// MaxRequestSize holds the largest such batch and the list around it.
	MaxRequestSize = MaxEventSize*MaxBatchEvents + 64<<10

	// maxEvents bounds what a request of tiny events can cost.
	maxEvents = 1000
)

var errTooManyEvents = fmt.Errorf("has more than %d events", maxEvents)

// event is one line of JSON, as the API server wrote it.
type event struct {
	json []byte
	time time.Time
}

// parseBatch cuts an EventList into its events, in one pass and without copying. The standard library would take three.
func parseBatch(body []byte) (events []event, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	isEventList := false
	err = readObject(decoder, func(name []byte) error {
		if string(name) == `"items"` && decoder.PeekKind() != 'n' {
			events, err = readEvents(decoder, body, events)
			return err
		}
		isKind := string(name) == `"kind"`
		value, err := decoder.ReadValue()
		isEventList = isEventList || (isKind && string(value) == `"EventList"`)
		return err
	})
	if err == nil && (!isEventList || len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0) {
		return nil, errors.New("is not one EventList")
	}
	return events, err
}

func readEvents(decoder *jsontext.Decoder, body []byte, events []event) ([]event, error) {
	if err := expect(decoder, '['); err != nil {
		return nil, err
	}
	for decoder.PeekKind() != ']' {
		if len(events) == maxEvents {
			return nil, errTooManyEvents
		}
		next, err := readEvent(decoder, body)
		if err != nil {
			return nil, err
		}
		events = append(events, next)
	}
	return events, expect(decoder, ']')
}

func readEvent(decoder *jsontext.Decoder, body []byte) (e event, err error) {
	start := decoder.InputOffset()
	if err := readObject(decoder, func(name []byte) error {
		isTime := string(name) == `"stageTimestamp"`
		value, err := decoder.ReadValue()
		if err == nil && isTime {
			_ = e.time.UnmarshalJSON(value) // An event is worth more than its time.
		}
		return err
	}); err != nil {
		return e, err
	}
	if e.time.IsZero() {
		e.time = time.Now()
	}
	e.json = bytes.TrimLeft(body[start:decoder.InputOffset()], ", \t\r\n")
	// JSON has line breaks only between its values, where a space does as well.
	for _, lineBreak := range []byte("\r\n") {
		for rest := e.json; bytes.IndexByte(rest, lineBreak) >= 0; {
			rest = rest[bytes.IndexByte(rest, lineBreak):]
			rest[0] = ' '
		}
	}
	return e, nil
}

// readObject calls readValue with each quoted name, which is valid until the decoder's next read.
func readObject(decoder *jsontext.Decoder, readValue func(name []byte) error) error {
	if err := expect(decoder, '{'); err != nil {
		return err
	}
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err == nil {
			err = readValue(name)
		}
		if err != nil {
			return err
		}
	}
	return expect(decoder, '}')
}

func expect(decoder *jsontext.Decoder, kind jsontext.Kind) error {
	token, err := decoder.ReadToken()
	if err == nil && token.Kind() != kind {
		return fmt.Errorf("has no %s at byte %d", kind, decoder.InputOffset())
	}
	return err
}
