// Package decoding reads YAML and JSON into typed objects, and names each field whose value does not fit.
package decoding

import (
	"errors"
	"fmt"
	"strings"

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

const (
	// maxProblems is how many problems of one sort are collected for an object.
	maxProblems = 100
	// maxProblemsInError is how many problems an error lists.
	maxProblemsInError = 10
)

// String gives the field and the message.
func (p Problem) String() string {
	switch {
	case p.Field == "":
		return p.Message
	case p.Message == "unknown field":
		return fmt.Sprintf("%s %q", p.Message, p.Field)
	default:
		return p.Field + ": " + p.Message
	}
}

// Inspect fills into with every value of the JSON that fits. It returns the type errors, and the unknown and duplicate
// fields. Embedded objects, such as a providerConfig, stay raw and unchecked.
func Inspect(data []byte, into runtime.Object) []Problem {
	data, problems := withoutTypeErrors(data, into)
	strictErrors, err := kubernetesjson.UnmarshalStrict(data, into)
	if err != nil {
		return append(problems, Problem{Message: explain(err), Lost: true})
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

// KnownFields decodes the fields that into has, and returns their type errors.
func KnownFields[T any](data []byte, into T) []Problem {
	data, problems := withoutTypeErrors(data, into)
	if err := kubernetesjson.UnmarshalCaseSensitivePreserveInts(data, into); err != nil {
		return append(problems, Problem{Message: explain(err), Lost: true})
	}
	return problems
}

// Leniently fills into from JSON and ignores unknown fields. An error names each field whose value does not fit.
func Leniently(data []byte, into runtime.Object) error {
	problems := KnownFields(data, into)
	if len(problems) == 0 {
		return nil
	}
	var texts []string
	for _, problem := range problems[:min(len(problems), maxProblemsInError)] {
		texts = append(texts, problem.String())
	}
	return errors.New(strings.Join(texts, "; "))
}

func problemAt(path *field.Path, message string) Problem {
	if path == nil {
		return Problem{Message: message}
	}
	return Problem{Field: path.String(), Message: message}
}
