package validate

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// standardInput is the path that stands for Options.Stdin.
const standardInput = "-"

// maxItems limits the items of all lists, because an item of two bytes can become a worker pool of a kilobyte.
const maxItems = 150_000

// reader collects the objects of all inputs. Together they have the same limits as one file.
type reader struct {
	result              *Result
	objects             []*object
	values, items, text int
}

// read takes each file once, however often the paths lead to it. It returns no objects if they exceed the limits.
func read(paths []string, stdin io.Reader, result *Result) *index {
	r, seen := reader{result: result}, sets.New[string]()
	if slices.Contains(paths, standardInput) {
		documents, err := manifest.Scan("<stdin>", stdin)
		r.add("<stdin>", true, documents, err)
	}
	for _, path := range paths {
		if path == standardInput {
			continue
		}
		files, err := manifest.Files(path)
		if err != nil {
			result.Errors = append(result.Errors, err.Error())
		}
		for _, file := range files {
			if !seen.Has(filepath.Clean(file)) && !r.isFull() {
				seen.Insert(filepath.Clean(file))
				documents, err := manifest.ScanFile(file)
				r.add(file, file == path, documents, err)
			}
		}
	}
	if r.isFull() {
		result.Errors = append(result.Errors, fmt.Sprintf("the inputs together have more than %d objects, %d values, %d list items or %d MiB as JSON; check them in parts",
			decoding.MaxDocuments, decoding.MaxValues, maxItems, decoding.MaxText>>20))
		return newIndex(nil)
	}
	onAllCores(r.objects, (*object).decode)
	return newIndex(r.objects)
}

// add keeps the documents of one input. An empty input is an error if the user has named it, since it is likely the
// output of a command that failed. In a folder, it may be a placeholder.
func (r *reader) add(source string, isNamed bool, documents []manifest.Document, err error) {
	switch {
	case err != nil:
		r.result.Errors = append(r.result.Errors, err.Error())
	case len(documents) == 0 && isNamed:
		r.result.Errors = append(r.result.Errors, source+": nothing to check: it holds no object")
	case len(documents) == 0:
		r.result.Warnings = append(r.result.Warnings, Finding{File: source, Line: 1, Message: "skipped: the file holds no object"})
	}
	for _, document := range documents {
		o := newObject(document)
		if o.typed == nil && len(o.Problems) == 0 {
			// Nothing reads an unrelated object, so it neither takes memory nor counts toward the limits of size.
			o.JSON, o.Values, o.Items = nil, 0, 0
		}
		r.objects = append(r.objects, o)
		r.values, r.items, r.text = r.values+o.Values, r.items+o.Items, r.text+len(o.JSON)
	}
}

func (r *reader) isFull() bool {
	return len(r.objects) > decoding.MaxDocuments || r.values > decoding.MaxValues || r.items > maxItems || r.text > decoding.MaxText
}
