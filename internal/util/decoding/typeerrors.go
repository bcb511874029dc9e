package decoding

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	kubernetesjson "sigs.k8s.io/json"
)

// MaxTypeErrors ends the search in one object, which costs a decoding for each value.
const MaxTypeErrors = 100

const null = "null"

// withoutMisfits finds the values that keep data from decoding into target, and returns data with null in their place.
// The decoder leaves list indexes and map keys out of its paths, and gives none at all for a bad quantity, duration or
// base64 text. So each part of data is decoded alone, to see which ones fail.
func withoutMisfits[T any](data []byte, target T, err error) ([]byte, []Problem) {
	l := locator{targetType: reflect.TypeOf(target).Elem()}
	rest := l.prune(part{value: data}, err)
	if len(l.problems) > MaxTypeErrors {
		giveUp := Problem{Message: fmt.Sprintf("more than %d values have the wrong type", MaxTypeErrors), Lost: true}
		return []byte(null), append(l.problems[:MaxTypeErrors], giveUp)
	}
	return rest, l.problems
}

// part is one value of a JSON document.
type part struct {
	path  *field.Path
	value json.RawMessage
	// before and after enclose value in its ancestors, without their other fields and items.
	before, after string
}

type locator struct {
	targetType reflect.Type
	problems   []Problem
}

// prune records the innermost parts of p that fail, given that p fails with err, and returns p without them.
func (l *locator) prune(p part, err error) json.RawMessage {
	var (
		known  = len(l.problems)
		fields map[string]json.RawMessage
		items  []json.RawMessage
		rest   []byte
	)
	// Marshalling cannot fail for strings and for values that have just been parsed.
	switch {
	case json.Unmarshal(p.value, &fields) == nil && l.decodeAt(p, "{}") == nil:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			key, _ := json.Marshal(name)
			fields[name] = l.keepIfFitting(part{p.path.Child(name), fields[name], p.before + "{" + string(key) + ":", "}" + p.after})
		}
		rest, _ = json.Marshal(fields)
	case json.Unmarshal(p.value, &items) == nil && l.decodeAt(p, "[]") == nil:
		for i, item := range items {
			items[i] = l.keepIfFitting(part{p.path.Index(i), item, p.before + "[", "]" + p.after})
		}
		rest, _ = json.Marshal(items)
	}
	if len(l.problems) > known {
		return rest
	}
	problem := ProblemAt(p.path, explain(err))
	problem.Lost = true
	l.problems = append(l.problems, problem)
	return json.RawMessage(null)
}

func (l *locator) keepIfFitting(p part) json.RawMessage {
	if len(l.problems) > MaxTypeErrors {
		return p.value
	}
	if err := l.decodeAt(p, string(p.value)); err != nil {
		return l.prune(p, err)
	}
	return p.value
}

// decodeAt decodes a document that holds nothing but value, in the place of p.
func (l *locator) decodeAt(p part, value string) error {
	return kubernetesjson.UnmarshalCaseSensitivePreserveInts([]byte(p.before+value+p.after), reflect.New(l.targetType).Interface())
}
