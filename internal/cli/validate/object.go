package validate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// An object beyond these limits is not decoded. Gardener's validation takes quadratic time for some lists, and an API
// server refuses a request of more than 3 MiB.
const (
	maxObjectValues = 50_000
	maxObjectSize   = 3 << 20
)

// object is one document with its verdict.
type object struct {
	manifest.Document
	// typed is nil for an unrelated kind.
	typed runtime.Object
	// decodeProblems are the type errors and unknown fields. They count only if the object is ours.
	decodeProblems []decoding.Problem
	report         validation.Report
	// omitted counts the errors that were cut from the report.
	omitted int
	// isOurs is set by the check. isTooLarge marks an object that may be ours, but is beyond the limits.
	isOurs, isTooLarge bool
	// shoot is set once a Shoot of ours has been checked.
	shoot *validation.ShootWithProfile
	// predecessor is set by the check if the Shoot or the profile is an edit of another.
	predecessor *object
	// written is that Shoot's spec before any default.
	written *gardencorev1beta1.ShootSpec
}

type knownKind struct {
	schema.GroupVersionKind
	empty runtime.Object
}

func knownKinds() []knownKind {
	core := gardencorev1beta1.SchemeGroupVersion
	return []knownKind{
		{core.WithKind("Shoot"), &gardencorev1beta1.Shoot{}},
		{core.WithKind("CloudProfile"), &gardencorev1beta1.CloudProfile{}},
		{core.WithKind("NamespacedCloudProfile"), &gardencorev1beta1.NamespacedCloudProfile{}},
		{core.WithKind("SecretBinding"), &gardencorev1beta1.SecretBinding{}}, //nolint:staticcheck // Users' files still have them.
		{securityv1alpha1.SchemeGroupVersion.WithKind("CredentialsBinding"), &securityv1alpha1.CredentialsBinding{}},
		{corev1.SchemeGroupVersion.WithKind("Secret"), &corev1.Secret{}},
		{core.WithKind(validation.KindInternalSecret), &corev1.Secret{}}, // The two kinds have the same fields.
		{configv1alpha1.SchemeGroupVersion.WithKind("ControllerConfiguration"), &configv1alpha1.ControllerConfiguration{}},
	}
}

// newObject chooses the document's Go type. A typo in the apiVersion or the kind does not make it an unrelated object.
func newObject(document manifest.Document) *object {
	o, given := &object{Document: document}, document.GroupVersionKind
	for _, known := range knownKinds() {
		if !known.isMeantBy(given) {
			continue
		}
		if given.GroupVersion() != known.GroupVersion() && given.Version != "" {
			o.decodeProblems = append(o.decodeProblems, decoding.Problem{Field: "apiVersion", Message: "must be " + known.GroupVersion().String()})
		}
		if given.Kind != known.Kind && given.Kind != "" {
			o.decodeProblems = append(o.decodeProblems, decoding.Problem{Field: "kind", Message: "must be " + known.Kind})
		}
		o.typed, o.GroupVersionKind = known.empty, known.GroupVersionKind
		return o
	}
	if isMistyped(given) {
		o.Problems = append(o.Problems, decoding.Problem{Field: "kind", Message: fmt.Sprintf("%s has no kind %q", given.GroupVersion(), given.Kind)})
	}
	return o
}

func (o *object) decode() {
	if o.typed == nil {
		return
	}
	if o.Values > maxObjectValues || len(o.JSON) > maxObjectSize {
		// Our type, our API groups and our Secret's keys all start like this. Another provider's profile may well be so large.
		if o.isTooLarge = bytes.Contains(o.JSON, []byte(`"`+metalv1alpha1.ProviderType)); !o.isTooLarge {
			o.typed = nil
		}
		o.decodeProblems = []decoding.Problem{{Message: fmt.Sprintf("is too large to check: it has more than %d values or %d MiB", maxObjectValues, maxObjectSize>>20), Lost: true}}
		return
	}
	o.decodeProblems = append(decoding.Inspect(o.JSON, o.typed), o.decodeProblems...)
	if secret, ok := o.typed.(*corev1.Secret); ok {
		written := secret.StringData
		manifest.MergeStringData(secret)
		secret.StringData = written // Findings name a key where it was written.
	}
}

// isMistyped reports whether the kind is unknown in one of the API groups that hold our objects.
func isMistyped(given schema.GroupVersionKind) bool {
	ourGroups := []schema.GroupVersion{gardencorev1beta1.SchemeGroupVersion, securityv1alpha1.SchemeGroupVersion, corev1.SchemeGroupVersion}
	return given.Kind != "" && slices.Contains(ourGroups, given.GroupVersion()) && !kubernetes.GardenScheme.Recognizes(given)
}

func (k knownKind) isMeantBy(given schema.GroupVersionKind) bool {
	switch sameKind := strings.EqualFold(given.Kind, k.Kind); k.Group {
	case configv1alpha1.GroupName:
		// Other extensions have a kind of the same name, and this group has no other.
		return given.Group == k.Group || (sameKind && strings.HasPrefix(given.Group, metalv1alpha1.ProviderType+".provider."))
	case corev1.GroupName:
		return sameKind && given.Group == k.Group
	default:
		return sameKind
	}
}

// isOfOurType also takes an object for ours if its type is missing or mistyped.
func (o *object) isOfOurType(providerType string) bool {
	return providerType == "" || strings.EqualFold(providerType, metalv1alpha1.ProviderType) || o.hasOurConfig()
}

func (o *object) hasOurConfig() bool {
	return bytes.Contains(o.JSON, []byte(`"apiVersion":"`+metalv1alpha1.GroupName+"/"))
}

// conclude reduces the report to what will be listed.
func (o *object) conclude(isOurs bool) {
	if o.isOurs = isOurs; !isOurs {
		// Only a problem with the kind can hide one of our objects: no kind, an unknown one, or two after a forgotten "---".
		o.decodeProblems, o.report = nil, validation.Report{}
		o.Problems = slices.DeleteFunc(o.Problems, func(problem decoding.Problem) bool { return problem.Field != "kind" })
	}
	o.report = o.lost().Suppress(o.report)
	if o.omitted = len(o.report.Errors) - maxFindings; o.omitted > 0 {
		o.report.Errors = slices.Clone(o.report.Errors[:maxFindings])
	}
}

// lost returns the paths of the values that did not reach the typed object.
func (o *object) lost() validation.Lost {
	var paths validation.Lost
	for _, problem := range o.decodeProblems {
		if problem.Lost {
			paths = append(paths, problem.Field)
		}
	}
	return paths
}

// problems returns all that is wrong with how the object is written, each thing once.
func (o *object) problems() []decoding.Problem {
	isListed := func(problem decoding.Problem) bool { return slices.Contains(o.Problems, problem) }
	return slices.Concat(o.Problems, slices.DeleteFunc(slices.Clone(o.decodeProblems), isListed))
}

// isExport reports whether the object was read from a garden. The dry run of a creation has a time too, but no version.
func (o *object) isExport() bool {
	typed, ok := o.typed.(metav1.Object)
	return ok && typed.GetResourceVersion() != ""
}

// accept turns the object's errors into warnings.
func (o *object) accept() {
	for _, err := range o.report.Errors {
		o.report.Warnings = append(o.report.Warnings, validation.Warning{Field: err.Field, Message: "would be refused today: " + err.ErrorBody()})
	}
	o.report.Errors, o.omitted = nil, 0
}
