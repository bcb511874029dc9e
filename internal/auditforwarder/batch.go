package auditforwarder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxEventSize is the size to which the API server is configured to truncate an event.
	MaxEventSize = 256 << 10
	// MaxBatchEvents is how many events the API server is configured to send at once.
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
	s, isEventList := &scanner{rest: body}, false
	err = s.members(func(name string) error {
		if name == `"items"` && s.peek() == '[' {
			return s.sequence('[', ']', func() error {
				if len(events) == maxEvents {
					return errTooManyEvents
				}
				next, err := s.event()
				events = append(events, next)
				return err
			})
		}
		value, err := s.value()
		if err == nil && name == `"items"` && string(value) != "null" {
			return errors.New("its items are no list")
		}
		isEventList = isEventList || (name == `"kind"` && string(value) == `"EventList"`)
		return err
	})
	if s.peek(); err == nil && (!isEventList || len(s.rest) > 0) {
		return nil, errors.New("the request is not one EventList")
	}
	return events, err
}

// scanner decodes each field of an event on its own. A request's body may be nested as deeply as a decoder allows, so
// counting the list's levels too would let any user of the shoot make a whole batch fail.
type scanner struct {
	rest    []byte
	decoder jsontext.Decoder
}

// peek skips white space, and returns the next byte or 0.
func (s *scanner) peek() byte {
	if s.rest = bytes.TrimLeft(s.rest, " \t\r\n"); len(s.rest) == 0 {
		return 0
	}
	return s.rest[0]
}

func (s *scanner) expect(punctuation byte) error {
	if s.peek() != punctuation {
		return fmt.Errorf("a %q is missing %d bytes before the end", punctuation, len(s.rest))
	}
	s.rest = s.rest[1:]
	return nil
}

func (s *scanner) value() ([]byte, error) {
	s.decoder.Reset(bytes.NewBuffer(s.rest), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := s.decoder.ReadValue()
	s.rest = s.rest[s.decoder.InputOffset():]
	return value, err
}

func (s *scanner) sequence(opening, closing byte, readElement func() error) error {
	err := s.expect(opening)
	for first := true; err == nil && s.peek() != closing; first = false {
		if !first {
			err = s.expect(',')
		}
		if err == nil {
			err = readElement()
		}
	}
	if err != nil {
		return err
	}
	return s.expect(closing)
}

// members reads an object, and gives each name with its quotes.
func (s *scanner) members(readValue func(name string) error) error {
	return s.sequence('{', '}', func() error {
		if s.peek() != '"' {
			return s.expect('"')
		}
		name, err := s.value()
		if err := cmp.Or(err, s.expect(':')); err != nil {
			return err
		}
		return readValue(string(name))
	})
}

func (s *scanner) event() (e event, err error) {
	s.peek()
	start := s.rest
	err = s.members(func(name string) error {
		value, err := s.value()
		if err == nil && name == `"stageTimestamp"` {
			_ = e.time.UnmarshalJSON(value) // An event with a bad timestamp is still delivered.
		}
		return err
	})
	if e.time.IsZero() {
		e.time = time.Now()
	}
	e.json = start[:len(start)-len(s.rest)]
	// JSON has line breaks only between its values, where a space does as well.
	for _, lineBreak := range []byte("\r\n") {
		for rest := e.json; bytes.IndexByte(rest, lineBreak) >= 0; {
			rest = rest[bytes.IndexByte(rest, lineBreak):]
			rest[0] = ' '
		}
	}
	return e, err
}
