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
)

// maxSize limits a file, and also what its aliases may add to it.
const maxSize = 16 << 20

// Parse returns the objects in a stream of YAML or JSON documents, with each List replaced by its
// items. source names the stream in errors and in the documents.
//
// A field that is given twice is already an error here: often it is a forgotten "---", which would
// hide one object behind another.
func Parse(source string, r io.Reader) ([]Document, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(content) > maxSize {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB", source, maxSize>>20)
	}

	p := parser{source: source}
	decoder := yaml.NewDecoder(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop)))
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
	document, err := p.identify(node)
	if err != nil {
		return err
	}

	kind, items := document.GroupVersionKind.Kind, valueOf(node, "items")
	if kind == "List" || (strings.HasSuffix(kind, "List") && items != nil) {
		if inList {
			return fmt.Errorf("%s: a list cannot hold another list", document)
		}
		if err := p.addItems(document, items); err != nil {
			return err
		}
	} else {
		p.documents = append(p.documents, document)
	}

	if err := checkUniqueFields(node, nil); err != nil {
		return fmt.Errorf("%s: %w", document, err)
	}
	return nil
}

func (p *parser) addItems(list Document, items *yaml.Node) error {
	if items == nil || (items.Kind != yaml.SequenceNode && items.ShortTag() != nullTag) {
		return fmt.Errorf("%s: items: must be a list of objects", list)
	}
	for _, item := range items.Content {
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
		return Document{}, fmt.Errorf("%s: expected a Kubernetes object with apiVersion and kind", document)
	}
	var err error
	if document.JSON, err = toJSON(node); err != nil {
		return Document{}, fmt.Errorf("%s: %w", document, err)
	}

	var header struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
	}
	problems := decodeKnownFields(document.JSON, &header)
	document.GroupVersionKind = schema.FromAPIVersionAndKind(header.APIVersion, header.Kind)
	document.Name, document.Namespace = header.Metadata.Name, header.Metadata.Namespace
	if len(problems) > 0 {
		return Document{}, document.errorFor(problems)
	}

	if header.Kind == "" {
		problems = append(problems, "kind: is required")
	}
	if document.GroupVersionKind.Version == "" {
		problems = append(problems, "apiVersion: is required, as group/version or v1")
	}
	return document, document.errorFor(problems)
}
