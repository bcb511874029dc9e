// Package validate gives admission's verdicts on files, without a cluster. It judges every object as a new one.
package validate

import (
	"context"
	"io"
	"path/filepath"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/defaults"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/rules"
)

// standardInput is the path that stands for Options.Stdin.
const standardInput = "-"

// Options say what to check, and how the garden's admission is set up.
type Options struct {
	Paths    []string
	Stdin    io.Reader
	Defaults *defaults.Settings
	Policy   rules.Policy
}

// Run checks all that it can read.
func Run(options Options) Result {
	result := Result{Findings: []Finding{}, Warnings: []Finding{}, Errors: []string{}}
	documents := read(options, &result)
	objects, ours := make([]*object, len(documents)), make([]bool, len(documents))
	onAllCores(len(objects), func(i int) { objects[i] = decode(documents[i]) })
	all := newIndex(objects)
	onAllCores(len(objects), func(i int) { ours[i] = all.check(objects[i], options) })

	for i, o := range objects {
		if ours[i] {
			result.Checked++
		} else {
			result.PassedOver++
		}
		result.add(o)
	}
	if result.Checked == 0 && len(result.Findings) == 0 && len(result.Errors) == 0 {
		result.Errors = append(result.Errors, "nothing to check: the input holds no Shoot, CloudProfile, NamespacedCloudProfile, binding, "+
			"credentials Secret or ControllerConfiguration of type metal")
	}
	return result
}

func onAllCores(count int, work func(i int)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, work)
}

// read takes each file once, however often the paths lead to it.
func read(options Options, result *Result) []manifest.Document {
	var documents []manifest.Document
	keep := func(found []manifest.Document, err error) {
		if documents = append(documents, found...); err != nil {
			result.Errors = append(result.Errors, err.Error())
		}
	}
	if slices.Contains(options.Paths, standardInput) {
		keep(manifest.Scan("<stdin>", options.Stdin))
	}
	seen := sets.New[string]()
	for _, path := range options.Paths {
		if path == standardInput {
			continue
		}
		files, err := manifest.Files(path)
		keep(nil, err)
		for _, file := range files {
			if !seen.Has(filepath.Clean(file)) {
				seen.Insert(filepath.Clean(file))
				keep(manifest.ScanFile(file))
			}
		}
	}
	return documents
}
