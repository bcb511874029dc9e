// Package validate gives admission's verdicts on files, without a cluster. Run judges every object as a new one.
package validate

import (
	"context"
	"io"
	"path/filepath"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
)

// standardInput is the path that stands for Options.Stdin.
const standardInput = "-"

// Options say what to check, and how the garden's admission is set up.
type Options struct {
	Paths    []string
	Stdin    io.Reader
	Defaults *defaulting.Settings
	Policy   validation.Policy
}

// Run checks all that it can read.
func Run(options Options) Result {
	result := newResult()
	read(options.Paths, options.Stdin, &result).checkAll(options, &result)
	return result
}

func newResult() Result {
	return Result{Findings: []Finding{}, Warnings: []Finding{}, Errors: []string{}}
}

func (i *index) checkAll(options Options, result *Result) {
	ours := make([]bool, len(i.all))
	onAllCores(len(i.all), func(n int) { ours[n] = i.check(i.all[n], options) })

	for n, o := range i.all {
		if ours[n] {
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
}

func onAllCores(count int, work func(i int)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, work)
}

// read takes each file once, however often the paths lead to it.
func read(paths []string, stdin io.Reader, result *Result) *index {
	var documents []manifest.Document
	keep := func(found []manifest.Document, err error) {
		if documents = append(documents, found...); err != nil {
			result.Errors = append(result.Errors, err.Error())
		}
	}
	if slices.Contains(paths, standardInput) {
		keep(manifest.Scan("<stdin>", stdin))
	}
	seen := sets.New[string]()
	for _, path := range paths {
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
	objects := make([]*object, len(documents))
	onAllCores(len(objects), func(i int) { objects[i] = decode(documents[i]) })
	return newIndex(objects)
}
