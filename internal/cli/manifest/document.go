// Package manifest reads Kubernetes objects from users' files and folders.
package manifest

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// Document is one object from a user's file. Its Problems include a missing apiVersion or kind.
type Document struct {
	decoding.Document
	// Source is the path of the file, or the name given to Scan.
	Source           string
	GroupVersionKind schema.GroupVersionKind
	Name, Namespace  string
	// Foreign marks what does not look like a Kubernetes object at all, such as a chart's values.
	Foreign bool
}

// String says where and what the object is, as in "shoot.yaml:3: Shoot garden-dev/web".
func (d Document) String() string {
	place := fmt.Sprintf("%s:%d", d.Source, d.Line)
	if object := strings.TrimSpace(d.GroupVersionKind.Kind + " " + path.Join(d.Namespace, d.Name)); object != "" {
		return place + ": " + object
	}
	return place
}

// ScanFile returns the objects in a file.
func ScanFile(path string) ([]Document, error) {
	file, err := os.Open(path) // #nosec G304 -- Reading the files that the user names is the purpose.
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Scan(path, file)
}

// Scan returns the objects in a stream, which source names. It fails only if the stream cannot be read as documents.
func Scan(source string, r io.Reader) ([]Document, error) {
	found, err := decoding.Read(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	documents := make([]Document, len(found))
	for i := range found {
		documents[i] = Document{Document: found[i], Source: source}
		documents[i].identify()
	}
	return documents, nil
}

// identify reads the fields that say which object the document is.
func (d *Document) identify() {
	if d.JSON == nil {
		d.Foreign, d.Problems = true, []decoding.Problem{{Message: "expected a Kubernetes object with apiVersion and kind"}}
		return
	}
	var header struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   *struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
		Spec json.RawMessage `json:"spec"`
	}
	problems := decoding.KnownFields(d.JSON, &header)
	d.GroupVersionKind = schema.FromAPIVersionAndKind(header.APIVersion, header.Kind)
	if header.Metadata != nil {
		d.Name, d.Namespace = header.Metadata.Name, header.Metadata.Namespace
	}
	if len(problems) == 0 {
		if header.Kind == "" {
			problems = append(problems, decoding.Problem{Field: "kind", Message: "is required"})
		}
		if d.GroupVersionKind.Version == "" {
			problems = append(problems, decoding.Problem{Field: "apiVersion", Message: "is required, as group/version or v1"})
		}
		d.Foreign = header.Kind == "" && header.Metadata == nil && header.Spec == nil
	}
	d.Problems = append(problems, d.Problems...)
}

// MergeStringData does what an API server does when it stores a Secret.
func MergeStringData(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
}
