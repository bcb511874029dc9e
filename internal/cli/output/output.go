// Package output holds what the commands' printed results have in common.
package output

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Write prints a command's result as JSON if that is the format, and otherwise as text.
func Write(out io.Writer, format string, result interface{ WriteText(io.Writer) error }) error {
	if format != "json" {
		return result.WriteText(out)
	}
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

// Summary is the last line of a check's text. The noun says what was checked.
func Summary(noun string, checked, skipped, findings, warnings int) string {
	return fmt.Sprintf("%s checked, %d skipped: %s, %s", Count(checked, noun), skipped, Count(findings, "finding"), Count(warnings, "warning"))
}

// Count puts a number before a noun with a regular plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Align turns the tabs in a text into columns, and leaves no space at the end of a line.
func Align(text string) string {
	var padded, aligned strings.Builder
	table := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	// Writes to a Builder do not fail.
	_, _ = io.WriteString(table, text)
	_ = table.Flush()
	for line := range strings.Lines(padded.String()) {
		aligned.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return aligned.String()
}
