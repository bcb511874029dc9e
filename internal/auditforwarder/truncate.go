package auditforwarder

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

const (
	// truncatedAnnotation is the API server's own mark for an event without its bodies.
	truncatedAnnotation = "audit.k8s.io/truncated"
	maxStringSize       = 1 << 10
)

// truncate makes an event fit as the API server does, by taking out its bodies. Where the API server would then drop
// the event, truncate cuts its strings: any user could otherwise hide a request behind a long URI.
func truncate(event []byte, maxSize int) []byte {
	if len(event) <= maxSize {
		return event
	}
	if event = withoutBodies(event); len(event) <= maxSize {
		return event
	}
	return withShortStrings(event)
}

// withoutBodies needs an event that the scanner has read before.
func withoutBodies(event []byte) []byte {
	s, kept, annotations := &scanner{rest: event}, []byte("{"), map[string]string{truncatedAnnotation: "true"}
	_ = s.members(func(name string) error {
		value, err := s.value()
		switch name {
		case `"requestObject"`, `"responseObject"`:
		case `"annotations"`:
			_ = json.Unmarshal(value, &annotations) // The API server writes only strings there.
		default:
			kept = fmt.Appendf(kept, "%s:%s,", name, value)
		}
		return err
	})
	encoded, _ := json.Marshal(annotations) // Strings always encode.
	return fmt.Appendf(kept, `"annotations":%s}`, encoded)
}

func withShortStrings(event []byte) []byte {
	var short bytes.Buffer
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(event), lenient...), jsontext.NewEncoder(&short, lenient...)
	for short.Len() == 0 || decoder.StackDepth() > 0 {
		token, err := decoder.ReadToken()
		if err != nil {
			return event
		}
		if token.Kind() == '"' {
			token = jsontext.String(excerpt.Of(token.String(), maxStringSize))
		}
		if encoder.WriteToken(token) != nil {
			return event
		}
	}
	return bytes.TrimSpace(short.Bytes())
}
