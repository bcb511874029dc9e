package defaulting

import (
	"bytes"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
)

// document is a provider configuration as its author wrote it. Going through a Go type would drop the fields that the
// type lacks, and add those that the author left out.
type document []byte

func documentOf(raw *runtime.RawExtension) document {
	if raw == nil {
		return nil
	}
	return raw.Raw
}

// replacing returns the document for the place of raw, and raw itself if they are equal.
func (d document) replacing(raw *runtime.RawExtension) *runtime.RawExtension {
	if bytes.Equal(d, documentOf(raw)) {
		return raw
	}
	return &runtime.RawExtension{Raw: d}
}

// get returns nil for a value that is absent, null or an empty string.
func (d document) get(path ...string) json.RawMessage {
	for _, name := range path {
		var fields map[string]json.RawMessage
		if json.Unmarshal(d, &fields) != nil {
			return nil
		}
		d = document(fields[name])
	}
	if len(d) == 0 || string(d) == "null" || string(d) == `""` {
		return nil
	}
	return json.RawMessage(d)
}

// fill sets a value that get does not find. It leaves a malformed document for validation to judge.
func (d document) fill(value json.RawMessage, path ...string) document {
	if value == nil || d.get(path...) != nil {
		return d
	}
	if len(path) == 0 {
		return document(value)
	}
	fields := map[string]json.RawMessage{}
	if len(d) > 0 && string(d) != "null" && (json.Unmarshal(d, &fields) != nil || fields == nil) {
		return d
	}
	child := document(fields[path[0]])
	filled := child.fill(value, path[1:]...)
	if bytes.Equal(filled, child) {
		return d
	}
	fields[path[0]] = json.RawMessage(filled)
	return document(encode(fields))
}

func encode[T bool | int32 | string | []string | map[string]json.RawMessage](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // These types always have a JSON form.
	return encoded
}
