package validation

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// The largest provider configurations that are decoded, in bytes of JSON.
const (
	MaxShootConfigSize   = 64 << 10
	maxProfileConfigSize = 1 << 20
)

// embedded is a provider configuration inside one of Gardener's objects.
type embedded struct {
	path    *field.Path
	kind    string
	maxSize int
}

// decode decodes as much of raw as it can, and then runs check. What check reports about values of the wrong type is
// dropped, because those values look unset and already have an error.
func (e embedded) decode(raw *runtime.RawExtension, into runtime.Object, meta *metav1.TypeMeta, check func(*Report)) Report {
	var (
		report, checked Report
		lost            Lost
	)
	if !isGiven(raw) {
		check(&report)
		return report
	}
	if len(raw.Raw) > e.maxSize {
		report.Add(field.TooLong(e.path, "", e.maxSize))
		return report
	}

	for _, problem := range decoding.Inspect(raw.Raw, into) {
		path := e.path
		if problem.Field != "" {
			path = path.Child(problem.Field)
		}
		if problem.Lost {
			lost = append(lost, path.String())
			report.Add(field.TypeInvalid(path, field.OmitValueType{}, problem.Message))
		} else {
			report.Add(field.Forbidden(path, problem.Message))
		}
	}
	// apiVersion and kind may be left out, because the enclosing field implies them.
	wanted := metalv1alpha1.TypeMeta(e.kind)
	checkOneOf(&report, e.path.Child("apiVersion"), meta.APIVersion, wanted.APIVersion)
	checkOneOf(&report, e.path.Child("kind"), meta.Kind, wanted.Kind)

	check(&checked)
	report.Merge(lost.Suppress(checked))
	return report
}

func isGiven(raw *runtime.RawExtension) bool {
	return raw != nil && len(raw.Raw) > 0
}

// Lost lists the paths of the values that had the wrong type, and so look unset after decoding.
type Lost []string

// Suppress drops what a report says about the lost values.
func (l Lost) Suppress(report Report) Report {
	if len(l) == 0 {
		return report
	}
	// The decoder writes a map's key as a.b, and the checks write it as a[b].
	dotted := strings.NewReplacer("[", ".", "]", "")
	var prefixes []string
	for _, path := range l {
		prefixes = append(prefixes, strings.TrimPrefix(dotted.Replace(path)+".", "."))
	}
	isLost := func(path string) bool {
		path = dotted.Replace(path) + "."
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	}
	return Report{
		Errors:   slices.DeleteFunc(report.Errors, func(err *field.Error) bool { return isLost(err.Field) }),
		Warnings: slices.DeleteFunc(report.Warnings, func(warning Warning) bool { return isLost(warning.Field) }),
	}
}

// readLeniently decodes all that it can and reports nothing. It is for stored objects, which a request cannot correct.
func readLeniently(raw *runtime.RawExtension, into runtime.Object) {
	if isGiven(raw) {
		decoding.Inspect(raw.Raw, into)
	}
}
