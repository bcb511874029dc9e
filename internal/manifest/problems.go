package manifest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	kubernetesjson "sigs.k8s.io/json"
)

// decodeKnownFields decodes the fields that into has, and returns what is wrong with them.
func decodeKnownFields[T any](data []byte, into T) []string {
	if err := kubernetesjson.UnmarshalCaseSensitivePreserveInts(data, into); err != nil {
		return locateProblems(data, into, err)
	}
	return nil
}

// locateProblems turns the error from decoding data into target into problems with exact paths.
// The decoder leaves list indexes and map keys out of its paths, and gives none at all for a bad
// quantity, duration or base64 text. So each part of data is decoded alone, to see which ones fail.
func locateProblems[T any](data []byte, target T, err error) []string {
	targetType := reflect.TypeOf(target)
	if targetType == nil || targetType.Kind() != reflect.Pointer {
		return []string{err.Error()}
	}
	l := locator{targetType: targetType.Elem()}
	l.search(part{value: data}, err)
	return l.problems
}

// part is one value of a JSON document.
type part struct {
	path  *field.Path
	value json.RawMessage
	// before and after enclose value in its ancestors, without their other fields and items.
	before, after string
}

// split returns the fields or items of p, and what remains of p without them.
func (p part) split() (children []part, empty json.RawMessage) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(p.value, &fields) == nil {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			key, _ := json.Marshal(name) // A string always has a JSON form.
			children = append(children, part{p.path.Child(name), fields[name], p.before + "{" + string(key) + ":", "}" + p.after})
		}
		return children, json.RawMessage("{}")
	}
	var items []json.RawMessage
	if json.Unmarshal(p.value, &items) == nil {
		for i, item := range items {
			children = append(children, part{p.path.Index(i), item, p.before + "[", "]" + p.after})
		}
		return children, json.RawMessage("[]")
	}
	return nil, p.value
}

type locator struct {
	targetType reflect.Type
	problems   []string
}

// search records the innermost parts of p that fail, given that p fails with err.
func (l *locator) search(p part, err error) {
	known := len(l.problems)
	if children, empty := p.split(); l.decodeAt(p, empty) == nil {
		for _, child := range children {
			if len(l.problems) > maxProblems {
				break
			}
			if err := l.decodeAt(child, child.value); err != nil {
				l.search(child, err)
			}
		}
	}

	switch {
	case len(l.problems) > known:
	case p.path == nil:
		l.problems = append(l.problems, explain(err))
	default:
		l.problems = append(l.problems, fmt.Sprintf("%s: %s", p.path, explain(err)))
	}
}

// decodeAt decodes a document that holds nothing but value, in the place of p.
func (l *locator) decodeAt(p part, value json.RawMessage) error {
	document := p.before + string(value) + p.after
	return kubernetesjson.UnmarshalCaseSensitivePreserveInts([]byte(document), reflect.New(l.targetType).Interface())
}

// explain words a decoding error in the terms of a manifest and not of Go.
func explain(err error) string {
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return "must be base64"
	}
	if _, ok := errors.AsType[*time.ParseError](err); ok {
		return "must be a time such as 2030-01-31T23:59:59Z"
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}

	// A number is followed by its digits, which may be a Secret's.
	found, _, _ := strings.Cut(mismatch.Value, " ")
	wanted := describeType(mismatch.Type)
	switch {
	case found == "number" && mismatch.Type.Kind() == reflect.String:
		return "must be a string, not a number; put quotes around it"
	case found == "bool" && mismatch.Type.Kind() == reflect.String:
		return "must be a string, not true or false; put quotes around it"
	case found == "string":
		return "must be " + wanted + ", not a string"
	default:
		return "must be " + wanted
	}
}

func describeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt() || zero.CanUint():
		return fmt.Sprintf("a whole number (%s)", t.Kind())
	case zero.CanFloat():
		return "a number"
	case t == reflect.TypeFor[[]byte]():
		return "base64"
	case t.Kind() == reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
