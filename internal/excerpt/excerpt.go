// Package excerpt shortens others' text for a place of limited size, such as an event or a status.
package excerpt

import "strings"

const ellipsis = "..."

// Of returns valid UTF-8 of at most maxBytes, which ends in "..." if the text was cut.
func Of(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return strings.ToValidUTF8(text, "")
	}
	kept := max(0, maxBytes-len(ellipsis))
	return strings.ToValidUTF8(text[:kept], "") + ellipsis[:maxBytes-kept]
}
