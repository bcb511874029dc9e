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

// The sizes of JSON beyond which a provider configuration is not read.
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

// decode fills into as far as raw allows. check then sees it, but is not heard on values that were lost in decoding.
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
	// Both may be left out, as the field already says what it holds.
	wanted := metalv1alpha1.TypeMeta(e.kind)
	if meta.APIVersion != "" && meta.APIVersion != wanted.APIVersion {
		report.Add(field.NotSupported(e.path.Child("apiVersion"), meta.APIVersion, []string{wanted.APIVersion}))
	}
	if meta.Kind != "" && meta.Kind != wanted.Kind {
		report.Add(field.NotSupported(e.path.Child("kind"), meta.Kind, []string{wanted.Kind}))
	}

	check(&checked)
	report.Merge(lost.Suppress(checked))
	return report
}

func isGiven(raw *runtime.RawExtension) bool {
	return raw != nil && len(raw.Raw) > 0
}

// Lost lists the paths of values that had the wrong type, and so look unset to the rules.
type Lost []string

// Suppress drops what a report says about those values.
func (l Lost) Suppress(report Report) Report {
	if len(l) == 0 {
		return report
	}
	// The decoder writes a map's key like a field.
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

// readLeniently fills into with all that can be read. It is for stored objects, whose mistakes are not the request's.
func readLeniently(raw *runtime.RawExtension, into runtime.Object) {
	if isGiven(raw) {
		decoding.Inspect(raw.Raw, into)
	}
}
