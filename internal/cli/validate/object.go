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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// object is one document on its way to a verdict.
type object struct {
	manifest.Document
	// typed is nil for an unrelated kind.
	typed runtime.Object
	// misfits are the problems of decoding it. They count only if the object turns out to be ours.
	misfits []decoding.Problem
	report  validation.Report
	// shoot is set once a Shoot of ours has been checked, and predecessor if it is an edit of another.
	shoot       *validation.ShootWithProfile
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
		{configv1alpha1.SchemeGroupVersion.WithKind("ControllerConfiguration"), &configv1alpha1.ControllerConfiguration{}},
	}
}

// decode does not let a slip in the apiVersion or the kind pass for an unrelated object.
func decode(document manifest.Document) *object {
	o := &object{Document: document}
	given := document.GroupVersionKind
	for _, known := range knownKinds() {
		if !known.isMeantBy(given) {
			continue
		}
		o.typed, o.misfits = known.empty, decoding.Inspect(document.JSON, known.empty)
		if given.GroupVersion() != known.GroupVersion() && given.Version != "" {
			o.misfits = append(o.misfits, decoding.Problem{Field: "apiVersion", Message: "must be " + known.GroupVersion().String()})
		}
		if given.Kind != known.Kind && given.Kind != "" {
			o.misfits = append(o.misfits, decoding.Problem{Field: "kind", Message: "must be " + known.Kind})
		}
		o.GroupVersionKind = known.GroupVersionKind
		break
	}
	if o.typed == nil && isMistyped(given) {
		o.Problems = append(o.Problems, decoding.Problem{Field: "kind", Message: fmt.Sprintf("%s has no kind %q", given.GroupVersion(), given.Kind)})
	}
	if secret, ok := o.typed.(*corev1.Secret); ok {
		written := secret.StringData
		manifest.MergeStringData(secret)
		secret.StringData = written // Findings name a key where it was written.
	}
	return o
}

// isMistyped looks only at the API groups of our own objects.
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

// passOver keeps only the problems behind which one of our objects may hide: no kind, an unknown one, or two
// after a forgotten "---".
func (o *object) passOver() {
	o.misfits, o.report = nil, validation.Report{}
	o.Problems = slices.DeleteFunc(o.Problems, func(problem decoding.Problem) bool { return problem.Field != "kind" })
}

// lost returns the paths of the values that did not reach the typed object.
func (o *object) lost() validation.Lost {
	var paths validation.Lost
	for _, problem := range o.misfits {
		if problem.Lost {
			paths = append(paths, problem.Field)
		}
	}
	return paths
}

// problems returns all that is wrong with how the object is written, each thing once.
func (o *object) problems() []decoding.Problem {
	return append(slices.Clone(o.Problems), slices.DeleteFunc(o.misfits, func(problem decoding.Problem) bool { return slices.Contains(o.Problems, problem) })...)
}
