// Package decoding decodes JSON into typed objects, and names each field whose value does not fit.
package decoding

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubernetesjson "sigs.k8s.io/json"
)

// Problem is something wrong with how an object is written.
type Problem struct {
	// Field is empty if the problem is with the object as a whole.
	Field   string
	Message string
	// Lost says that the field's value did not reach the decoded object.
	Lost bool
}

// MaxProblems is how many problems of one object an error lists.
const MaxProblems = 10

const unknownField = "unknown field"

// String gives the field and the message.
func (p Problem) String() string {
	switch {
	case p.Field == "":
		return p.Message
	case p.Message == unknownField:
		return fmt.Sprintf("%s %q", p.Message, p.Field)
	default:
		return p.Field + ": " + p.Message
	}
}

// Inspect fills into with every value of the JSON that fits, and returns the misfits and the unknown and duplicate
// fields. Embedded objects, such as a providerConfig, stay raw and unchecked.
func Inspect(data []byte, into runtime.Object) []Problem {
	var problems []Problem
	strictErrors, err := kubernetesjson.UnmarshalStrict(data, into)
	if err != nil {
		data, problems = withoutMisfits(data, into, err)
		reflect.ValueOf(into).Elem().SetZero()
		if strictErrors, err = kubernetesjson.UnmarshalStrict(data, into); err != nil {
			return append(problems, Problem{Message: explain(err), Lost: true})
		}
	}
	for _, strictError := range strictErrors {
		problem := Problem{Message: strictError.Error()}
		if located, ok := errors.AsType[kubernetesjson.FieldError](strictError); ok {
			problem.Field = located.FieldPath()
			problem.Message, _, _ = strings.Cut(problem.Message, ` "`)
		}
		problems = append(problems, problem)
	}
	return problems
}

// KnownFields decodes the fields that into has, and returns what is wrong with them.
func KnownFields[T any](data []byte, into T) []Problem {
	if err := kubernetesjson.UnmarshalCaseSensitivePreserveInts(data, into); err != nil {
		_, problems := withoutMisfits(data, into, err)
		return problems
	}
	return nil
}

// ProblemAt returns a problem with the field at the path.
func ProblemAt(path *field.Path, message string) Problem {
	if path == nil {
		return Problem{Message: message}
	}
	return Problem{Field: path.String(), Message: message}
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

// Leniently fills into from JSON and passes over unknown fields. An error names each field whose value does not fit.
func Leniently(data []byte, into runtime.Object) error {
	problems := KnownFields(data, into)
	if len(problems) == 0 {
		return nil
	}
	var texts []string
	for _, problem := range problems[:min(len(problems), MaxProblems)] {
		texts = append(texts, problem.String())
	}
	return errors.New(strings.Join(texts, "; "))
}
