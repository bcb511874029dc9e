// Package lists has the two loops over a slice that the fakes and the fault suite need, and the package slices lacks.
package lists

// Each stops at the first error.
func Each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

// Where returns the items to keep in a new slice.
func Where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
