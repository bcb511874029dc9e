// Package managed writes the content of a ManagedResource, as JSON with a fast compression. Gardener's registry needs
// about four times the CPU for that: see BenchmarkSerialization in package controlplane.
package managed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// compressionLevel favours speed. A change of it rewrites every shoot's ManagedResources once.
const compressionLevel = 1

// encoder is reused, because its buffers come to megabytes.
type encoder struct {
	documents  bytes.Buffer
	compressor *brotli.Writer
}

var encoders = sync.Pool{New: func() any { return &encoder{compressor: brotli.NewWriterLevel(nil, compressionLevel)} }}

// shared holds the documents of the objects that were passed to Share.
var shared sync.Map

// Share serializes an object once for all shoots. The object must have its kind set, and must never change again.
func Share(object client.Object) error {
	document, err := json.Marshal(object)
	if err == nil {
		shared.Store(object, escapeForYAML(document))
	}
	return err
}

// Data returns the data of a ManagedResource's secret. It depends on the order of the objects.
func Data(scheme *runtime.Scheme, objects []client.Object) (map[string][]byte, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.documents.Reset()
	seen := sets.New[string]()
	for _, object := range objects {
		name := fmt.Sprintf("%T %s", object, client.ObjectKeyFromObject(object))
		if seen.Has(name) {
			return nil, fmt.Errorf("%s is there twice", name)
		}
		seen.Insert(name)
		document, err := serialize(scheme, object)
		if err != nil {
			return nil, fmt.Errorf("serializing %s: %w", name, err)
		}
		e.documents.WriteString("---\n")
		e.documents.Write(document)
		e.documents.WriteByte('\n')
	}
	var compressed bytes.Buffer
	e.compressor.Reset(&compressed)
	_, err := e.compressor.Write(e.documents.Bytes())
	err = errors.Join(err, e.compressor.Close())
	return map[string][]byte{resourcesv1alpha1.CompressedDataKey: compressed.Bytes()}, err
}

func serialize(scheme *runtime.Scheme, object client.Object) ([]byte, error) {
	if document, ok := shared.Load(object); ok {
		return document.([]byte), nil
	}
	kind, err := apiutil.GVKForObject(object, scheme)
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	document, err := json.Marshal(object)
	return escapeForYAML(document), err
}

// escapeForYAML escapes what JSON may hold unescaped and YAML may not. The resource manager deletes an object that it cannot parse.
func escapeForYAML(document []byte) (escaped []byte) {
	for {
		i := bytes.IndexFunc(document, func(r rune) bool { return (r >= 0x7f && r <= 0x9f) || r == 0xfeff || r == 0xfffe || r == 0xffff })
		if i < 0 && escaped == nil {
			return document
		} else if i < 0 {
			return append(escaped, document...)
		}
		r, size := utf8.DecodeRune(document[i:])
		escaped, document = fmt.Appendf(escaped, `%s\u%04x`, document[:i], r), document[i+size:]
	}
}
