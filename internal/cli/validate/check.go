package validate

import (
	"regexp"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	configvalidation "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// check writes the object's report, and says whether the object belongs to this provider.
func (i *index) check(o *object, options Options) (ours bool) {
	switch typed := o.typed.(type) {
	case *gardencorev1beta1.Shoot:
		ours = i.checkShoot(o, typed, options)
	case *gardencorev1beta1.CloudProfile:
		if ours = o.isOfOurType(typed.Spec.Type); ours {
			o.checkType(field.NewPath("spec", "type"), &typed.Spec.Type)
			o.predecessor = i.stored.predecessorOf(o)
			o.report.Merge(validation.CheckCloudProfile(typed, storedAs[*gardencorev1beta1.CloudProfile](o)))
			o.addProfileErrors(&typed.Spec, func() field.ErrorList { return gardenerProfileErrors(typed) })
		}
	case *gardencorev1beta1.NamespacedCloudProfile:
		ours = i.checkNamespacedCloudProfile(o, typed)
	case *gardencorev1beta1.SecretBinding: //nolint:staticcheck // Users' files still have them.
		o.checkMetadata(typed.ObjectMeta)
		provider := ptr.Deref(typed.Provider, gardencorev1beta1.SecretBindingProvider{}).Type //nolint:staticcheck // As above.
		if ours = v1beta1helper.SecretBindingHasType(typed, metalv1alpha1.ProviderType); ours {
			i.checkReference(o, validation.SecretBindingReference(typed))
		} else if ours = o.isOfOurType(provider); ours {
			o.checkType(field.NewPath("provider", "type"), &provider)
		}
	case *securityv1alpha1.CredentialsBinding:
		o.checkMetadata(typed.ObjectMeta)
		if ours = o.isOfOurType(typed.Provider.Type); ours {
			o.checkType(field.NewPath("provider", "type"), &typed.Provider.Type)
			reference, report := validation.CredentialsBindingReference(typed)
			if o.report.Merge(report); len(report.Errors) == 0 {
				i.checkReference(o, reference)
			}
		}
	case *corev1.Secret:
		o.checkMetadata(typed.ObjectMeta)
		if ours = o.holdsCredentials(); ours && len(o.lost()) == 0 {
			o.report.Merge(asWritten(validation.CheckSecret(typed, nil), typed))
		}
	case *configv1alpha1.ControllerConfiguration:
		ours = true
		o.report.Add(configvalidation.ValidateControllerConfiguration(typed)...)
		o.report.Add(configvalidation.IgnoredValues(typed)...)
	}
	return ours
}

// checkType also corrects the type, so that the other checks see the object as it was meant.
func (o *object) checkType(path *field.Path, providerType *string) {
	if *providerType != metalv1alpha1.ProviderType {
		o.report.Add(field.NotSupported(path, *providerType, []string{metalv1alpha1.ProviderType}))
		*providerType = metalv1alpha1.ProviderType
	}
}

func (i *index) checkNamespacedCloudProfile(o *object, profile *gardencorev1beta1.NamespacedCloudProfile) (ours bool) {
	parent, err := i.parentOf(profile)
	switch {
	case err == nil && !o.isOfOurType(parent.Spec.Type):
		return false
	case err != nil && profile.Spec.ProviderConfig != nil && !o.hasOurConfig():
		return false
	case err != nil:
		o.report.Warn(field.NewPath("spec", "parent"), notCheckedAgainstIt(err.Error()))
	}
	o.predecessor = i.stored.predecessorOf(o)
	o.report.Merge(validation.CheckNamespacedCloudProfile(profile, storedAs[*gardencorev1beta1.NamespacedCloudProfile](o), parent))
	offers := &gardencorev1beta1.CloudProfileSpec{Kubernetes: ptr.Deref(profile.Spec.Kubernetes, gardencorev1beta1.KubernetesSettings{}), MachineImages: profile.Spec.MachineImages}
	if merged := i.profiles[o]; merged != nil && apiserver.IsTooLarge(&merged.Spec) {
		offers = &merged.Spec
	}
	o.addProfileErrors(offers, func() field.ErrorList { return gardenerNamespacedProfileErrors(profile) })
	return true
}

// storedAs returns nil unless the object is an edit.
func storedAs[T runtime.Object](o *object) (stored T) {
	if o.predecessor != nil {
		stored = o.predecessor.typed.(T)
	}
	return stored
}

// checkReference does not demand the Secret, which is rarely kept beside the manifests.
func (i *index) checkReference(o *object, reference validation.Reference) {
	switch found := i.find(reference.Kind, reference.Secret.Namespace, reference.Secret.Name); {
	case reference.Secret.Name == "":
		o.report.Add(field.Required(reference.Path.Child("name"), ""))
	case found == nil:
		o.report.Warn(reference.Path, notCheckedAgainstIt(reference.Kind+" "+reference.Secret.String()+" is not among the inputs"))
	case !found.holdsCredentials():
		// A Secret that holds credentials is checked as an object of its own.
		o.report.Merge(reference.Check(found.typed.(*corev1.Secret)))
	}
}

// credentialsMark is Gardener's label, or one of our keys in any case of letters and at any place in a Secret.
var credentialsMark = regexp.MustCompile(`(?i)[{,]"(` + metalv1alpha1.SecretKeyHMAC + "|" + metalv1alpha1.SecretKeyToken + "|" +
	regexp.QuoteMeta(v1beta1constants.LabelShootProviderPrefix+metalv1alpha1.ProviderType) + `)":`)

func (o *object) holdsCredentials() bool {
	return credentialsMark.Match(o.JSON)
}

// asWritten changes a path from data to stringData if the user has written the key there.
func asWritten(report validation.Report, secret *corev1.Secret) validation.Report {
	rewrite := func(path *string) {
		key := strings.TrimSuffix(strings.TrimPrefix(*path, "data["), "]")
		if _, given := secret.StringData[key]; given {
			*path = field.NewPath("stringData").Key(key).String()
		}
	}
	for _, err := range report.Errors {
		rewrite(&err.Field)
	}
	for i := range report.Warnings {
		rewrite(&report.Warnings[i].Field)
	}
	return report
}

func notCheckedAgainstIt(reason string) string {
	return reason + ", so the rules that need it were left out"
}
