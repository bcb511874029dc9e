package decoding

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/runenames"
)

// noteInvisible looks only at unquoted text. There, a no-break space that was pasted for a space becomes part of a name or value.
func (d *Document) noteInvisible(node *yaml.Node) {
	if d.Invisible == "" && node.Style == 0 {
		d.Invisible = describeInvisible(node.Line, node.Value)
	}
}

// invisibleLines describes the first few lines that have an invisible character, apart from comments.
func invisibleLines(content []byte) (descriptions []string) {
	number := 0
	for line := range bytes.Lines(content) {
		if number++; len(descriptions) < 3 && !bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("#")) {
			if description := describeInvisible(number, string(line)); description != "" {
				descriptions = append(descriptions, description)
			}
		}
	}
	return descriptions
}

func describeInvisible(line int, text string) string {
	if !utf8.ValidString(text) {
		return fmt.Sprintf("line %d is not UTF-8", line)
	}
	for _, r := range text {
		if (r < ' ' || r > '~') && !strings.ContainsRune("\t\r\n", r) && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z) {
			return fmt.Sprintf("line %d has the invisible character %U (%s)", line, r, strings.ToLower(strings.Trim(runenames.Name(r), "<>")))
		}
	}
	return ""
}
