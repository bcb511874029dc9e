// Package validation checks a garden's objects for admission and for the validate command. It does no I/O.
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

// Report is the result of validating one object. Any error refuses the object.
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

// Choose adds an error unless the value is allowed. The error lists the allowed values, which among describes.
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

// Ratchet drops the problems that the stored object has too, so that an update is refused only for what it changes.
// A problem stays the same when it moves within its list. Each stored problem cancels only one new problem.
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
	preexisting := map[string]int{}
	for _, item := range known {
		preexisting[identity(item)]++
	}
	return slices.DeleteFunc(items, func(item T) bool {
		id := identity(item)
		preexisting[id]--
		return preexisting[id] >= 0
	})
}

// checkEach checks the items of a list, unless there are too many.
func checkEach[T any](r *Report, path *field.Path, items []T, limit int, check func(*field.Path, T)) {
	if len(items) > limit {
		r.Add(field.TooMany(path, len(items), limit))
		return
	}
	for i, item := range items {
		check(path.Index(i), item)
	}
}

// checkName takes one of Kubernetes' checks for names, and reports whether the name has passed.
func (r *Report) checkName(path *field.Path, name string, check func(string) []string) bool {
	switch reasons := check(name); {
	case name == "":
		r.Add(field.Required(path, ""))
	case len(reasons) > 0:
		r.Add(field.Invalid(path, name, reasons[0]))
	default:
		return true
	}
	return false
}

// checkOneOf accepts an empty value, which stands for the default.
func checkOneOf[T ~string](r *Report, path *field.Path, value T, allowed ...T) {
	if value != "" && !slices.Contains(allowed, value) {
		r.Add(field.NotSupported(path, string(value), allowed))
	}
}

// unique finds the values that a list has twice.
type unique map[string]bool

func (u unique) check(r *Report, path *field.Path, value string) (isNew bool) {
	if isNew = !u[value]; !isNew {
		r.Add(field.Duplicate(path, value))
	}
	u[value] = true
	return isNew
}
