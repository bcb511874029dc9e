package impact

import (
	"bytes"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxValueLength keeps certificates and lists out of a cause.
const maxValueLength = 80

// changedFields compares the JSON of two values, field by field. A list counts as one value.
func changedFields[T any](path *field.Path, before, after T) []Cause {
	// Kubernetes' own types always encode.
	from, _ := json.Marshal(before)
	to, _ := json.Marshal(after)
	return compareJSON(path, from, to)
}

func compareJSON(path *field.Path, from, to json.RawMessage) (causes []Cause) {
	if bytes.Equal(from, to) {
		return nil
	}
	fromFields, wasObject := fieldsOf(from)
	toFields, isObject := fieldsOf(to)
	if !wasObject || !isObject {
		cause := Cause{Field: path.String(), From: plain(from), To: plain(to)}
		if max(len(cause.From), len(cause.To)) > maxValueLength {
			cause.From, cause.To = "", ""
		}
		return []Cause{cause}
	}
	for _, name := range sets.List(sets.KeySet(fromFields).Union(sets.KeySet(toFields))) {
		child := path.Child(name)
		switch {
		case strings.ContainsAny(name, "./"):
			child = path.Key(name)
		case name == "providerConfig" && !bytes.Equal(fromFields[name], toFields[name]):
			// A providerConfig belongs to another extension. It may be of any depth and hold secrets, so it is not quoted.
			causes = append(causes, Cause{Field: child.String()})
			continue
		}
		causes = append(causes, compareJSON(child, fromFields[name], toFields[name])...)
	}
	return causes
}

// fieldsOf takes a missing value for an empty object.
func fieldsOf(value json.RawMessage) (fields map[string]json.RawMessage, isObject bool) {
	isObject = len(value) == 0 || json.Unmarshal(value, &fields) == nil
	return fields, isObject
}

func plain(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
