package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
)

// foreignEscape matches the two escapes of JSON that the YAML parser lacks, and a backslash's own so as to step over it.
var foreignEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}`)

// asYAML rewrites a series of JSON values, such as jq prints, as YAML documents on the same lines. It leaves anything
// else as it is.
func asYAML(content []byte) []byte {
	var (
		documents []byte
		done      int64
	)
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; done = decoder.InputOffset() {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return foreignEscape.ReplaceAllFunc(documents, respell)
		} else if err != nil {
			return content
		}
		lineBreaks := bytes.Count(content[done:decoder.InputOffset()-int64(len(value))], []byte("\n"))
		if done > 0 {
			lineBreaks = max(lineBreaks, 1)
		}
		documents = append(append(append(documents, bytes.Repeat([]byte("\n"), lineBreaks)...), "--- "...), value...)
	}
}

func respell(escape []byte) []byte {
	var text string
	_ = json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) // The escape comes from valid JSON.
	quoted := strconv.QuoteToASCII(text)
	return []byte(quoted[1 : len(quoted)-1])
}
