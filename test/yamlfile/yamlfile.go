// Package yamlfile reads manifests for tests and the sandbox, to which every problem in a file is an error.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

// Read returns the objects in the given files and folders, in order. It leaves out a folder's subfolders.
func Read(paths ...string) ([]manifest.Document, error) {
	var documents []manifest.Document
	for _, path := range paths {
		files, err := manifest.Files(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if file != path && filepath.Dir(file) != filepath.Clean(path) {
				continue
			}
			found, err := strictly(manifest.ScanFile(file))
			if err != nil {
				return nil, err
			}
			documents = append(documents, found...)
		}
	}
	return documents, nil
}

// Parse returns the objects in a stream, which source names in errors.
func Parse(source string, r io.Reader) ([]manifest.Document, error) {
	return strictly(manifest.Scan(source, r))
}

// Decode fills into. Unknown fields and values of the wrong type are errors.
func Decode(document manifest.Document, into runtime.Object) error {
	return asError(document, decoding.Inspect(document.JSON, into))
}

func strictly(documents []manifest.Document, err error) ([]manifest.Document, error) {
	for _, document := range documents {
		err = errors.Join(err, asError(document, document.Problems))
	}
	return documents, err
}

func asError(document manifest.Document, problems []decoding.Problem) error {
	var errs []error
	for _, problem := range problems {
		errs = append(errs, fmt.Errorf("%s: %s", document, problem))
	}
	return errors.Join(errs...)
}
