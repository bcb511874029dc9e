package decoding

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

var errNotJSON = errors.New("not JSON")

// outlineJSON outlines a series of JSON values, such as jq prints. The YAML parser takes only one value per document,
// and lacks two of JSON's escapes.
func outlineJSON(content []byte) ([]outline, error) {
	var (
		o             outliner
		decoder       = jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		line, counted = 1, int64(0)
		readNode      func() (*yaml.Node, error)
	)
	// readNode returns nil at the end of an object or a list.
	readNode = func() (*yaml.Node, error) {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, errNotJSON
		}
		line, counted = line+bytes.Count(content[counted:decoder.InputOffset()], []byte("\n")), decoder.InputOffset()
		node := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Line: line}
		switch token.Kind() {
		case '{':
			node.Kind = yaml.MappingNode
		case '[':
			node.Kind = yaml.SequenceNode
		case '}', ']':
			return nil, nil
		case 'n':
			node.Tag = "!!null"
		default:
			node.Value = token.String()
		}
		for node.Kind != yaml.ScalarNode {
			child, err := readNode()
			if child == nil || err != nil {
				return node, err
			}
			node.Content = append(node.Content, child)
		}
		return node, nil
	}

	for end := int64(len(bytes.TrimRight(content, " \t\r\n"))); counted < end; {
		start := counted
		root, err := readNode()
		if err == nil {
			err = o.add(root, content[start:counted])
		}
		if err != nil {
			return nil, err
		}
	}
	return o.outlines, nil
}

// normalizeJSON writes an object as kubectl sends it, which is also how YAMLToJSON writes it.
func normalizeJSON(text []byte) ([]byte, error) {
	var object unstructured.Unstructured
	if err := utiljson.Unmarshal(text, &object.Object); err != nil {
		return nil, err
	}
	return json.Marshal(object.Object)
}
