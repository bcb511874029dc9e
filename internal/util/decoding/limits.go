package decoding

import (
	"bytes"
	"fmt"
)

// The limits of one stream. They keep the memory for reading it well below 1 GiB.
const (
	maxFileSize = 16 << 20
	// MaxText limits all names and values together, as JSON and with the aliases written out.
	MaxText = 2 * maxFileSize
	// MaxValues limits the scalars, lists and objects, with the aliases written out.
	MaxValues = 1_000_000
	// MaxDocuments limits the documents and the items of Lists.
	MaxDocuments = 15_000

	maxDepth       = 100
	maxNameLength  = 1024
	maxPunctuation = 1_500_000
)

// checkPunctuation bounds the parser's memory before it runs. The parser builds a whole document before its values
// can be counted, and it makes at most two nodes of 160 bytes for each of these characters.
func checkPunctuation(content []byte) error {
	const punctuation = ",:-?[{#"
	count := 0
	for _, mark := range []byte(punctuation) {
		count += bytes.Count(content, []byte{mark})
	}
	if count > maxPunctuation {
		return fmt.Errorf("the file has too many values: more than %d of its characters are among %q", maxPunctuation, punctuation)
	}
	return nil
}
