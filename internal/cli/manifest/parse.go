package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// maxSize limits a file, and also what its aliases may add to it.
const maxSize = 16 << 20

// Parse returns the objects in a stream of YAML or JSON documents, with each List replaced by its
// items. source names the stream in errors and in the documents.
//
// A field that is given twice is already an error here: often it is a forgotten "---", which would
// hide one object behind another.
func Parse(source string, r io.Reader) ([]Document, error) {
	documents, err := Scan(source, r)
	for _, document := range documents {
		if len(document.Problems) > 0 {
			return nil, document.errorFor(document.Problems)
		}
	}
	return documents, err
}

// Scan is Parse for callers that report every problem. It fails only if the stream cannot be read as documents.
func Scan(source string, r io.Reader) ([]Document, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(content) > maxSize {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB", source, maxSize>>20)
	}

	if content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}

	p := parser{source: source}
	decoder := yaml.NewDecoder(bytes.NewReader(asYAML(content)))
	expander := aliasExpander{source: source}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return p.documents, nil
		} else if err != nil {
			return nil, syntaxError(source, err)
		}

		root, err := expander.expand(document.Content[0], nil)
		if err != nil {
			return nil, err
		}
		if err := p.add(root, false); err != nil {
			return nil, err
		}
	}
}

func syntaxError(source string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "unknown anchor"):
		// This is the parser's only message that quotes input, and a password may start with an asterisk.
		message = "an alias has no anchor; put quotes around a value that starts with *"
	case strings.Contains(message, "cannot start any token"):
		message += "; look for a tab in the indentation, or for unquoted text that starts with @, % or `"
	}
	return fmt.Errorf("%s: not valid YAML or JSON: %s", source, message)
}

// parser collects the objects of one source.
type parser struct {
	source    string
	documents []Document
}

// add adds the object or the list of objects at node.
func (p *parser) add(node *yaml.Node, inList bool) error {
	if node.ShortTag() == nullTag {
		return nil
	}
	items := valueOf(node, "items")
	if kind := valueOf(node, "kind"); kind == nil || (kind.Value != "List" && (!strings.HasSuffix(kind.Value, "List") || items == nil || items.Kind != yaml.SequenceNode)) {
		document, err := p.identify(node)
		p.documents = append(p.documents, document)
		return err
	}

	// The items are identified one by one, so the list's own fields are read without them.
	entries := &yaml.Node{}
	if items != nil {
		*entries, items.Content = *items, nil
	}
	list, err := p.identify(node)
	switch {
	case err != nil:
		return err
	case inList:
		return fmt.Errorf("%s: a list cannot hold another list", list)
	case items == nil || (items.Kind != yaml.SequenceNode && items.ShortTag() != nullTag):
		return fmt.Errorf("%s: items: must be a list of objects", list)
	case len(list.Problems) > 0:
		p.documents = append(p.documents, list)
	}
	for _, item := range entries.Content {
		if err := p.add(item, true); err != nil {
			return err
		}
	}
	return nil
}

// identify converts node to JSON and reads the fields that say which object it is.
func (p *parser) identify(node *yaml.Node) (Document, error) {
	document := Document{Source: p.source, Index: len(p.documents), Line: node.Line}
	if node.Kind != yaml.MappingNode {
		document.Foreign, document.Problems = true, []decoding.Problem{{Message: "expected a Kubernetes object with apiVersion and kind"}}
		return document, nil
	}
	var err error
	if document.JSON, err = toJSON(node); err != nil {
		return document, fmt.Errorf("%s: %w", document, err)
	}

	var header struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
	}
	document.Problems = decoding.KnownFields(document.JSON, &header)
	document.GroupVersionKind = schema.FromAPIVersionAndKind(header.APIVersion, header.Kind)
	document.Name, document.Namespace = header.Metadata.Name, header.Metadata.Namespace
	if len(document.Problems) == 0 {
		if header.Kind == "" {
			document.Problems = append(document.Problems, decoding.Problem{Field: "kind", Message: "is required"})
		}
		if document.GroupVersionKind.Version == "" {
			document.Problems = append(document.Problems, decoding.Problem{Field: "apiVersion", Message: "is required, as group/version or v1"})
		}
		document.Foreign = header.Kind == "" && valueOf(node, "metadata") == nil && valueOf(node, "spec") == nil
	}
	document.Problems = append(document.Problems, flaws(node, nil, nil)...)
	return document, nil
}
