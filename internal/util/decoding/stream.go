package decoding

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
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

	maxDepth      = 100
	maxNameLength = 1024

	// The parser builds a whole document before its values can be counted. It makes at most two nodes of 160 bytes for
	// each of these characters, so their number bounds its memory.
	punctuation    = ",:-?[{#"
	maxPunctuation = 1_500_000
)

// Document is one document of a stream, or one item of a List.
type Document struct {
	// Line is where the document starts.
	Line int
	// JSON is compact and has sorted keys. It is nil unless the document is an object.
	JSON []byte
	// Values counts the document's scalars, lists and objects, and Items those of them that are in a list.
	Values, Items int
	// Problems are the duplicate fields and the custom tags.
	Problems []Problem
	// Invisible names the first invisible character outside quotes, if there is one.
	Invisible string
}

// Read returns the documents of a YAML or JSON stream, without the empty ones and with each List replaced by its items.
// Their values come from kubectl's libraries, so they mean what they mean to kubectl. No error quotes a value.
func Read(r io.Reader) ([]Document, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxFileSize>>20)
	}
	if content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content); err != nil {
		return nil, err
	}
	if !utf8.Valid(content) {
		return nil, syntaxError(content, errors.New("save the file as UTF-8"))
	}
	marks := 0
	for _, mark := range []byte(punctuation) {
		marks += bytes.Count(content, []byte{mark})
	}
	if marks > maxPunctuation {
		return nil, fmt.Errorf("the file has too many values: more than %d of its characters are among %q", maxPunctuation, punctuation)
	}

	outlines, err := outlineJSON(content)
	toJSON := normalizeJSON
	if errors.Is(err, errNotJSON) {
		outlines, err = outlineYAML(content)
		toJSON = yaml.YAMLToJSON
	}
	if err != nil {
		return nil, err
	}
	var documents []Document
	for _, o := range outlines {
		found, ok := o.convert(toJSON)
		if !ok {
			return nil, fmt.Errorf("line %d: the document cannot be converted to JSON; look for a null field name, a number that JSON lacks, "+
				"a << without fields, a value that does not fit its !!tag, too many aliases, or an alias into another document", o.Line)
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// outlineYAML parses the stream once for what the conversion to JSON loses: lines, duplicates and tags.
func outlineYAML(content []byte) ([]outline, error) {
	var (
		o          outliner
		rest, line = content, 1
	)
	for decoder := yamlv3.NewDecoder(bytes.NewReader(content)); ; {
		var document yamlv3.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return o.outlines, nil
		} else if err != nil {
			return nil, syntaxError(content, err)
		}
		for ; line < document.Line; line++ {
			rest = afterLineBreak(rest)
		}
		// The text needs no end, because YAMLToJSON stops after one document.
		if err := o.add(document.Content[0], rest); err != nil {
			return nil, err
		}
	}
}

// afterLineBreak skips one line. It knows the same line breaks as the YAML parser.
func afterLineBreak(text []byte) []byte {
	text = bytes.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && r != '\r' && r != '\u0085' && r != '\u2028' && r != '\u2029' })
	if rest, found := bytes.CutPrefix(text, []byte("\r\n")); found {
		return rest
	}
	_, size := utf8.DecodeRune(text)
	return text[size:]
}

func syntaxError(content []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "unknown anchor"):
		// This is the parser's only message that quotes input, and a password may start with an asterisk.
		message = "an alias has no anchor; put quotes around a value that starts with *"
	case strings.Contains(message, "cannot start any token"):
		message += "; look for a tab in the indentation, or for unquoted text that starts with @, % or `"
	}
	return errors.New("not valid YAML or JSON: " + strings.Join(append([]string{message}, invisibleLines(content)...), "; "))
}

// convert returns the outlined document, or the items of a List. It drops the libraries' errors, which quote values.
func (o outline) convert(toJSON func([]byte) ([]byte, error)) (documents []Document, ok bool) {
	var err error
	if o.isObject {
		o.JSON, err = toJSON(o.text)
	}
	if err != nil || !o.isList {
		return []Document{o.Document}, err == nil
	}
	var list struct {
		Items []json.RawMessage `json:"items"`
	}
	if utiljson.Unmarshal(o.JSON, &list) != nil || len(list.Items) != len(o.items) {
		return nil, false
	}
	if len(o.Problems) > 0 {
		documents = append(documents, o.Document)
	}
	for i, item := range o.items {
		if item.isObject {
			item.JSON = list.Items[i]
		}
		if !item.isEmpty {
			documents = append(documents, item.Document)
		}
	}
	return documents, true
}
