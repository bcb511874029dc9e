package decoding

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubernetesjson "sigs.k8s.io/json"
)

// withoutTypeErrors returns data with null in place of each value that target's type cannot hold, and names those values.
// Kubernetes' decoder cannot do that: it reports one error, without list indexes and map keys in its path.
func withoutTypeErrors[T any](data []byte, target T) ([]byte, []Problem) {
	var (
		problems []Problem
		rest     []byte
		copied   int64
		// pointerAt is the offset of the latest value that goes into a pointer.
		pointerAt = int64(-1)
	)
	tryValue := jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into any) error {
		if len(problems) > maxProblems {
			return decoder.SkipValue()
		}
		start := decoder.InputOffset()
		if reflect.TypeOf(into).Elem().Kind() == reflect.Pointer {
			pointerAt = start
		}
		if shapeFits(decoder.PeekKind(), into) {
			return errors.ErrUnsupported // The library goes on by itself, and calls again for the fields or items.
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if err := decodeValue(value, into); err != nil {
			problem := problemAt(pathOf(decoder), explain(err))
			problem.Lost = true
			problems = append(problems, problem)
			unset := "null"
			if _, isDuration := into.(*metav1.Duration); isDuration && pointerAt != start {
				unset = `"0s"` // A Duration refuses null.
			}
			rest = append(append(rest, data[copied:decoder.InputOffset()-int64(len(value))]...), unset...)
			copied = decoder.InputOffset()
		}
		return nil
	})
	err := jsonv2.Unmarshal(data, reflect.New(reflect.TypeOf(target).Elem()).Interface(),
		jsonv1.DefaultOptionsV1(), jsonv2.MatchCaseInsensitiveNames(false), jsonv2.WithUnmarshalers(tryValue))
	switch {
	case err != nil:
		return []byte("null"), append(problems, Problem{Message: explain(err), Lost: true})
	case len(problems) > maxProblems:
		problems[maxProblems] = Problem{Message: fmt.Sprintf("more than %d values have the wrong type", maxProblems), Lost: true}
		return []byte("null"), problems
	case len(problems) > 0:
		return append(rest, data[copied:]...), problems
	}
	return data, nil
}

// shapeFits reports whether into takes a JSON value of that kind, whatever the value's fields or items are.
func shapeFits[T any](kind jsontext.Kind, into T) bool {
	t := reflect.TypeOf(into)
	if t.Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return false
	}
	switch t.Elem().Kind() {
	case reflect.Struct, reflect.Map:
		return kind == '{'
	case reflect.Slice:
		return kind == '['
	case reflect.String:
		return kind == '"'
	default:
		return t.Elem().Kind() == reflect.Pointer
	}
}

var hugeExponent = regexp.MustCompile(`[eE][+-]?\d{3}`)

// IsUnboundedQuantity reports whether a quantity is unsafe to parse. Parsing or comparing 1e2000000000 would never end.
func IsUnboundedQuantity(text string) bool {
	return len(text) > 32 || hugeExponent.MatchString(text)
}

func decodeValue[T any](value []byte, into T) error {
	if reflect.TypeOf(into) == reflect.TypeFor[*resource.Quantity]() && IsUnboundedQuantity(string(value)) {
		return errors.New("must be a quantity such as 500m or 2Gi")
	}
	return kubernetesjson.UnmarshalCaseSensitivePreserveInts(value, into)
}

// pathOf returns the path of the value that the decoder has just read.
func pathOf(decoder *jsontext.Decoder) (path *field.Path) {
	depth := 0
	for name := range decoder.StackPointer().Tokens() {
		depth++
		if kind, length := decoder.StackIndex(depth); kind == '[' {
			path = path.Index(int(length) - 1)
		} else {
			path = path.Child(name)
		}
	}
	return path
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

	// For a number, Value also has the digits. They are cut off, because they may be a Secret's.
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
