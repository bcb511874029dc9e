package validation

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const tokenUnsupported = "firewall-controller-manager cannot use a token, so no firewall could be created; give " + metalv1alpha1.SecretKeyHMAC + " instead"

// CheckSecret checks new credentials for metal-api and their limits, or what an update changes. It quotes no value.
func CheckSecret(secret, stored *corev1.Secret) Report {
	report := checkKey(secret, stored)
	report.Merge(checkLimitKeys(secret, stored))
	return report
}

func checkKey(secret, stored *corev1.Secret) Report {
	var report Report
	isKept := func(key string) bool { return bytes.Equal(secret.Data[key], stored.Data[key]) }
	if stored != nil && (secret.DeletionTimestamp != nil || (isKept(metalv1alpha1.SecretKeyHMAC) && isKept(metalv1alpha1.SecretKeyToken))) {
		return report
	}

	hmacPath, tokenPath := field.NewPath("data").Key(metalv1alpha1.SecretKeyHMAC), field.NewPath("data").Key(metalv1alpha1.SecretKeyToken)
	switch credentials, err := metal.ReadCredentials(secret.Data); {
	case err != nil && len(secret.Data[metalv1alpha1.SecretKeyHMAC]) > 0:
		report.Add(field.Forbidden(tokenPath, "must not be given beside "+metalv1alpha1.SecretKeyHMAC))
	case err != nil:
		report.Add(field.Required(hmacPath, "needs the key of metal-api's HMAC type Metal-Admin"))
	case credentials.Token != "" && hasOnlyToken(stored):
		// A stored token may be renewed, because its shoots need a valid one even for their deletion.
		report.Warn(tokenPath, tokenUnsupported)
	case credentials.Token != "":
		report.Add(field.Forbidden(tokenPath, tokenUnsupported))
	case credentials.HMAC != strings.TrimSpace(credentials.HMAC):
		report.Warn(hmacPath, "starts or ends with white space, such as a line break, which counts as part of the key")
	}
	return report
}

func hasOnlyToken(secret *corev1.Secret) bool {
	if secret == nil {
		return false
	}
	credentials, _ := metal.ReadCredentials(secret.Data) // Invalid data has no token.
	return credentials.Token != ""
}

// Reference is how a binding names its credentials.
type Reference struct {
	Path *field.Path
	// Kind is KindSecret or KindInternalSecret.
	Kind   string
	Secret client.ObjectKey
}

// The kinds that can hold credentials. A project's members cannot read an InternalSecret.
const (
	KindSecret         = "Secret"
	KindInternalSecret = "InternalSecret"
)

// SecretBindingReference returns the Secret that a SecretBinding names.
func SecretBindingReference(binding *gardencorev1beta1.SecretBinding) Reference { //nolint:staticcheck // Gardens still have them.
	return newReference("secretRef", KindSecret, binding.Namespace, binding.SecretRef.Namespace, binding.SecretRef.Name)
}

// CredentialsBindingReference returns the secret that a CredentialsBinding names, or a report if it names something else.
func CredentialsBindingReference(binding *securityv1alpha1.CredentialsBinding) (Reference, Report) {
	var report Report
	target := binding.CredentialsRef
	reference := newReference("credentialsRef", target.Kind, binding.Namespace, target.Namespace, target.Name)
	apiVersions := map[string]string{KindSecret: corev1.SchemeGroupVersion.String(), KindInternalSecret: gardencorev1beta1.SchemeGroupVersion.String()}
	if apiVersion, known := apiVersions[target.Kind]; !known {
		report.Add(field.NotSupported(reference.Path.Child("kind"), target.Kind, []string{KindInternalSecret, KindSecret}))
	} else if target.APIVersion != apiVersion {
		report.Add(field.NotSupported(reference.Path.Child("apiVersion"), target.APIVersion, []string{apiVersion}))
	}
	return reference, report
}

func newReference(fieldName, kind, ownNamespace, namespace, name string) Reference {
	return Reference{Path: field.NewPath(fieldName), Kind: kind, Secret: client.ObjectKey{Namespace: cmp.Or(namespace, ownNamespace), Name: name}}
}

// Check validates the referenced secret, which is nil if it does not exist. Its findings give nothing away, because
// Gardener lets only a user who may read the secret write its binding.
func (r Reference) Check(secret *corev1.Secret) Report {
	var report Report
	if secret == nil {
		report.Add(field.NotFound(r.Path, r.Secret.String()))
		return report
	}
	found := CheckSecret(secret, nil)
	for _, err := range found.Errors {
		report.Add(field.Invalid(r.Path, r.Secret.String(), fmt.Sprintf("the %s's %s: %s", r.Kind, err.Field, err.Detail)))
	}
	for _, warning := range found.Warnings {
		report.Warn(r.Path, "the "+r.Kind+"'s "+warning.String())
	}
	return report
}
