package decoding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// outline is a Document that still lacks its JSON. It holds no nodes, so their memory is free again for the conversion.
type outline struct {
	Document
	// text starts with the document, and may go on to the end of the stream.
	text                      []byte
	isEmpty, isObject, isList bool
	items                     []outline
}

// outliner collects the outlines of one stream, and holds the stream to its limits.
type outliner struct {
	outlines                []outline
	documents, values, text int
}

func (o *outliner) add(root *yaml.Node, text []byte) error {
	found, err := o.outline(root, false)
	if found.text = text; !found.isEmpty {
		o.outlines = append(o.outlines, found)
	}
	return err
}

func (o *outliner) outline(node *yaml.Node, inList bool) (outline, error) {
	found := outline{Document: Document{Line: node.Line}, isEmpty: node.ShortTag() == "!!null"}
	if found.isEmpty && !inList {
		return found, nil
	}
	node = cmp.Or(node.Alias, node)
	kind, items := valueOf(node, "kind").Value, valueOf(node, "items")
	found.isObject = node.Kind == yaml.MappingNode
	found.isList = kind == "List" || (strings.HasSuffix(kind, "List") && items.Kind == yaml.SequenceNode)
	switch o.documents++; {
	case o.documents > MaxDocuments:
		return found, fmt.Errorf("line %d: the file has more than %d objects", found.Line, MaxDocuments)
	case !found.isList:
		err := o.inspect(node, nil, 0, &found.Document)
		return found, err
	case inList:
		return found, fmt.Errorf("line %d: a List cannot hold another List", found.Line)
	case items.Kind != yaml.SequenceNode && items.Tag != "!!null":
		return found, fmt.Errorf("line %d: the items of a List must be a list of objects", found.Line)
	}

	// Each item is inspected as a document of its own, so the List's fields are inspected without them.
	own := yaml.Node{Kind: yaml.MappingNode, Content: slices.Clone(node.Content)}
	if i := slices.Index(own.Content, items); i >= 0 {
		own.Content[i] = &yaml.Node{}
	}
	err := o.inspect(&own, nil, 0, &found.Document)
	for i := 0; err == nil && i < len(items.Content); i++ {
		var item outline
		item, err = o.outline(items.Content[i], true)
		found.items = append(found.items, item)
	}
	return found, err
}

// inspect counts node and all below it, and notes their problems in document. It follows aliases, because the
// library's own limit for them counts only nodes, and so would let a long text be repeated.
func (o *outliner) inspect(node *yaml.Node, path *field.Path, depth int, document *Document) error {
	node = cmp.Or(node.Alias, node)
	o.values, o.text, document.Values = o.values+1, o.text+sizeInJSON(node.Value), document.Values+1
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d: values are nested more than %d deep", node.Line, maxDepth)
	case o.values > MaxValues:
		return fmt.Errorf("line %d: the file has more than %d values, counting what its aliases repeat", document.Line, MaxValues)
	case o.text > MaxText:
		return fmt.Errorf("line %d: the file has more than %d MiB as JSON, counting what its aliases repeat", document.Line, MaxText>>20)
	case node.Tag != "" && !strings.HasPrefix(node.Tag, "!!"):
		o.note(document, path, "custom tags are not supported; put quotes around a value that starts with !")
	}
	document.noteInvisible(node)

	if node.Kind == yaml.MappingNode {
		return o.inspectFields(node, path, depth, document)
	}
	document.Items += len(node.Content)
	for i, item := range node.Content {
		if err := o.inspect(item, path.Index(i), depth+1, document); err != nil {
			return err
		}
	}
	return nil
}

// inspectFields finds duplicates. Unlike the library's strict mode, it knows their paths, and it lets a field
// override one that << has merged in.
func (o *outliner) inspectFields(mapping *yaml.Node, path *field.Path, depth int, document *Document) error {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		name := cmp.Or(mapping.Content[i].Alias, mapping.Content[i])
		switch first, seen := lines[name.Value]; {
		case name.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a field name must be text; is this a template that was not rendered?", name.Line)
		case len(name.Value) > maxNameLength:
			return fmt.Errorf("line %d: a field name is longer than %d bytes", name.Line, maxNameLength)
		case seen && name.Value != "<<":
			o.note(document, path.Child(name.Value), fmt.Sprintf("duplicate field, on lines %d and %d", first, name.Line))
		}
		lines[name.Value], o.text = name.Line, o.text+sizeInJSON(name.Value)
		document.noteInvisible(name)
		if err := o.inspect(mapping.Content[i+1], path.Child(name.Value), depth+1, document); err != nil {
			return err
		}
	}
	return nil
}

// note adds a problem. Its path counts toward the limit of text, because each path repeats the names of all parents.
func (o *outliner) note(document *Document, path *field.Path, message string) {
	if len(document.Problems) < maxProblems {
		problem := problemAt(path, message)
		document.Problems, o.text = append(document.Problems, problem), o.text+len(problem.Field)
	}
}

// sizeInJSON includes the escapes, which can make a text six times as long.
func sizeInJSON(text string) int {
	quoted, _ := json.Marshal(text) // It cannot fail for a string.
	return len(quoted)
}

// valueOf returns the last value of a mapping's field, or an empty node.
func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	for i := len(mapping.Content) - 2; mapping.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		if value := mapping.Content[i+1]; mapping.Content[i].Value == name {
			return cmp.Or(value.Alias, value)
		}
	}
	return &yaml.Node{}
}
