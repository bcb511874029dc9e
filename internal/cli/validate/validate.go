// Package validate gives admission's verdicts on files, without a cluster. Run judges every object as a new one.
package validate

import (
	"context"
	"io"
	"runtime"
	"slices"

	"k8s.io/client-go/util/workqueue"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// batchSize is how many objects are checked before their findings are collected.
const batchSize = 64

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

func (i *index) checkAll(options Options, result *Result) {
	i.resolveProfiles()
	for batch := range slices.Chunk(i.all, batchSize) {
		onAllCores(batch, func(o *object) {
			if o.conclude(o.isTooLarge || i.check(o, options)); i.acceptsExports && o.isExport() {
				o.accept()
			}
		})
		for _, o := range batch {
			if result.add(o); result.isFull(o) {
				return
			}
		}
	}
	if result.Checked == 0 && len(result.Findings) == 0 && len(result.Errors) == 0 {
		result.Errors = append(result.Errors, "nothing to check: the input holds no Shoot, CloudProfile, NamespacedCloudProfile, binding, "+
			"credentials Secret or ControllerConfiguration of type metal")
	}
}

func onAllCores(objects []*object, work func(*object)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(objects), func(i int) { work(objects[i]) })
}
