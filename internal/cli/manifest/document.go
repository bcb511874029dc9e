package manifest

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// Document is one Kubernetes object from a user's file.
type Document struct {
	// Source is the path of the file, or the name given to Parse.
	Source string
	// Index counts the objects of Source from 0. A list counts as its items, and an empty document not at all.
	Index int
	// Line is the line of Source on which the object starts.
	Line int
	// GroupVersionKind comes from the object's apiVersion and kind.
	GroupVersionKind schema.GroupVersionKind
	// Name is empty if the object has none.
	Name string
	// Namespace is empty if the object has none.
	Namespace string
	// JSON is the whole object.
	JSON []byte
	// Problems are a missing apiVersion or kind, custom tags, and fields that are given twice. Only Scan returns such a document.
	Problems []decoding.Problem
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

// Decode fills into, which the caller chooses by GroupVersionKind. Unknown and duplicate fields are
// errors, and so are values of the wrong type: `version: 24.10` is not quietly read as "24.1".
// Embedded objects, such as a providerConfig, stay raw and unchecked.
func (d Document) Decode(into runtime.Object) error {
	return d.errorFor(decoding.Inspect(d.JSON, into))
}

// errorFor returns an error with a line for each problem, or nil if there is none.
func (d Document) errorFor(problems []decoding.Problem) error {
	var errs []error
	for _, problem := range problems[:min(len(problems), decoding.MaxProblems)] {
		errs = append(errs, fmt.Errorf("%s: %s", d, problem))
	}
	if len(problems) > decoding.MaxProblems {
		errs = append(errs, fmt.Errorf("%s: and more", d))
	}
	return errors.Join(errs...)
}
