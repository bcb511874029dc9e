// Package excerpt shortens others' text for a place of limited size, such as an event or a status.
package excerpt

import (
	"fmt"
	"strings"
)

const (
	ellipsis = "..."
	maxItems = 10
)

// Of returns valid UTF-8 of at most maxBytes, which ends in "..." if the text was cut.
func Of(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return strings.ToValidUTF8(text, "")
	}
	kept := max(0, maxBytes-len(ellipsis))
	return strings.ToValidUTF8(text[:kept], "") + ellipsis[:maxBytes-kept]
}

// List joins the first ten items, and counts the others.
func List(items []string, separator string) string {
	if len(items) <= maxItems {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:maxItems], separator), separator, len(items)-maxItems)
}
