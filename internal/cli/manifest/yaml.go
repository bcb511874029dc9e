package manifest

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubernetesyaml "sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

const (
	nullTag  = "!!null"
	mergeKey = "<<"
	// nodeSize is roughly the memory that a node takes beside its text.
	nodeSize = 128
)

// aliasExpander copies the documents of one source with their aliases written out. The YAML
// library's own limit counts only nodes, and per document, so it lets a long text be repeated.
type aliasExpander struct {
	source string
	// added is the size of all that aliases have added so far.
	added int
}

// expand returns a copy of node without aliases, comments and layout, which toJSON can write out
// unchanged in meaning. alias is the outermost alias through which node was reached, if any.
func (e *aliasExpander) expand(node, alias *yaml.Node) (*yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		if alias == nil {
			alias = node
		}
		node = node.Alias
	}
	if alias != nil {
		if e.added += nodeSize + len(node.Value); e.added > maxSize {
			return nil, e.errorAt(alias, fmt.Sprintf("aliases expand to more than %d MiB", maxSize>>20))
		}
	}

	expanded := withoutLayout(node)
	for i, child := range node.Content {
		child, err := e.expand(child, alias)
		if err != nil {
			return nil, err
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind != yaml.ScalarNode {
			return nil, e.errorAt(child, "a field name must be text; is this a template that was not rendered?")
		}
		expanded.Content = append(expanded.Content, child)
	}
	return expanded, nil
}

func (e *aliasExpander) errorAt(node *yaml.Node, problem string) error {
	return fmt.Errorf("%s:%d: %s", e.source, node.Line, problem)
}

// withoutLayout returns a childless copy of node in the styles of JSON, as the library does not
// write all block scalars back as it read them.
func withoutLayout(node *yaml.Node) *yaml.Node {
	bare := &yaml.Node{Kind: node.Kind, Value: node.Value, Line: node.Line}
	switch {
	case node.Kind != yaml.ScalarNode:
		bare.Style, bare.Tag = yaml.FlowStyle, node.Tag
	case node.Style != 0:
		bare.Style, bare.Tag = yaml.DoubleQuotedStyle|node.Style&yaml.TaggedStyle, node.Tag
	case node.Tag == nullTag:
		bare.Value = "null"
	}
	return bare
}

// toJSON converts with kubectl's library, to which an unquoted yes is true and a date is text.
func toJSON(node *yaml.Node) ([]byte, error) {
	text, err := yaml.Marshal(node)
	if err == nil {
		text, err = kubernetesyaml.YAMLToJSON(text)
	}
	if err != nil {
		// The library's own messages quote values.
		return nil, errors.New("cannot be converted to JSON; look for a null field name, " +
			".inf or .nan, a << without fields, or a value that does not fit its !!tag")
	}
	return text, nil
}

// flaws adds custom tags and the fields that are given twice to found. Unlike the library's strict mode, it knows
// a field's path, and it lets a field override one that << merged in.
func flaws(node *yaml.Node, path *field.Path, found []decoding.Problem) []decoding.Problem {
	if node.Tag != "" && !strings.HasPrefix(node.Tag, "!!") && len(found) < decoding.MaxTypeErrors {
		found = append(found, decoding.ProblemAt(path, "custom tags are not supported; put quotes around a value that starts with !"))
	}
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			found = flaws(item, path.Index(i), found)
		}
		return found
	}

	lines := map[string]int{}
	for i := 0; i < len(node.Content) && len(found) < decoding.MaxTypeErrors; i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if first, seen := lines[key.Value]; seen && key.Value != mergeKey {
			found = append(found, decoding.ProblemAt(path.Child(key.Value), fmt.Sprintf("duplicate field, on lines %d and %d", first, key.Line)))
		}
		lines[key.Value] = key.Line
		found = flaws(value, path.Child(key.Value), found)
	}
	return found
}

// valueOf returns the value of a mapping's field, or nil.
func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i+1]
		}
	}
	return nil
}
