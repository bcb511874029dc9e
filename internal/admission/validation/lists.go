package validation

import "k8s.io/apimachinery/pkg/util/validation/field"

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

// unique finds the values that a list has twice.
type unique map[string]bool

func (u unique) check(r *Report, path *field.Path, value string) {
	if u[value] {
		r.Add(field.Duplicate(path, value))
	}
	u[value] = true
}
