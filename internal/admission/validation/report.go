// Package validation holds what admission and the validate command demand of a garden's objects. It does no I/O.
package validation

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxChoices is how many allowed values one message lists.
const maxChoices = 50

// Report is the verdict on one object. Any error refuses it.
type Report struct {
	Errors   field.ErrorList
	Warnings []Warning
}

// Warning is something that the author of an accepted object should know.
type Warning struct {
	Field, Message string
}

// String gives the field and the message.
func (w Warning) String() string {
	return w.Field + ": " + w.Message
}

// Add adds errors.
func (r *Report) Add(errs ...*field.Error) {
	r.Errors = append(r.Errors, errs...)
}

// Warn adds a warning.
func (r *Report) Warn(path *field.Path, message string) {
	r.Warnings = append(r.Warnings, Warning{Field: path.String(), Message: message})
}

// Merge adds all of another report.
func (r *Report) Merge(other Report) {
	r.Errors, r.Warnings = append(r.Errors, other.Errors...), append(r.Warnings, other.Warnings...)
}

// Choose adds an error, with the allowed values, unless the value is one of them.
func (r *Report) Choose(path *field.Path, value string, allowed []string, among string) (ok bool) {
	switch {
	case value == "":
		r.Add(field.Required(path, "must be "+choices(allowed, among)))
	case !slices.Contains(allowed, value):
		r.Add(&field.Error{Type: field.ErrorTypeNotSupported, Field: path.String(), BadValue: value, Detail: "must be " + choices(allowed, among)})
	default:
		return true
	}
	return false
}

func choices(allowed []string, among string) string {
	if len(allowed) == 0 {
		return "one of " + among + ", but there are none"
	}
	var quoted []string
	for _, value := range allowed[:min(len(allowed), maxChoices)] {
		quoted = append(quoted, strconv.Quote(value))
	}
	if len(allowed) > maxChoices {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(allowed)-maxChoices))
	}
	return "one of " + among + ": " + strings.Join(quoted, ", ")
}

var listIndex = regexp.MustCompile(`\[\d+]`)

// Ratchet leaves out what the stored object has wrong as well, so that an update answers only for what it changes.
// A problem stays the same when it moves to another place in its list, but each stored one excuses only one.
func (r Report) Ratchet(stored Report) Report {
	return Report{
		Errors: without(r.Errors, stored.Errors, func(err *field.Error) string {
			return fmt.Sprintf("%s %s %#v", listIndex.ReplaceAllString(err.Field, ""), err.Type, err.BadValue)
		}),
		Warnings: without(r.Warnings, stored.Warnings, func(warning Warning) string {
			return listIndex.ReplaceAllString(warning.Field, "") + " " + warning.Message
		}),
	}
}

func without[T any](items, known []T, identity func(T) string) []T {
	excuses := map[string]int{}
	for _, item := range known {
		excuses[identity(item)]++
	}
	return slices.DeleteFunc(items, func(item T) bool {
		id := identity(item)
		excuses[id]--
		return excuses[id] >= 0
	})
}
