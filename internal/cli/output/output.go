// Package output holds what the commands' printed results have in common.
package output

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// WriteJSON prints a command's result, for people and programs alike.
func WriteJSON[Result any](out io.Writer, result Result) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// Printable quotes text that has control characters or invisible ones. So users' text cannot steer a terminal, or start
// a line of its own in a pipeline's log, and a no-break space does not look like a space.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Count puts a number before a noun with a regular plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
