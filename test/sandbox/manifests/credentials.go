package manifests

import (
	"crypto/rand"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/yamlfile"
)

var (
	secretKind         = corev1.SchemeGroupVersion.WithKind("Secret")
	internalSecretKind = gardencorev1beta1.SchemeGroupVersion.WithKind("InternalSecret")
)

// credentials returns the secret that the Shoot's binding names; without the binding, the one secret that holds
// credentials for metal-api; and without that, a made-up key. An InternalSecret has a Secret's fields, and keeps its kind.
func (docs documents) credentials(shoot *gardencorev1beta1.Shoot) (*corev1.Secret, error) {
	bound, err := docs.boundSecret(shoot)
	if err != nil {
		return nil, err
	}
	secrets := slices.Concat(docs.ofKind(secretKind), docs.ofKind(internalSecretKind))
	candidates := secrets.ofKind(bound.GroupVersionKind()).named(bound.Name)
	if bound.Name == "" {
		if candidates, err = secrets.withCredentials(); err != nil {
			return nil, err
		}
	}
	if len(candidates) == 0 {
		return &corev1.Secret{Data: map[string][]byte{metalv1alpha1.SecretKeyHMAC: []byte(rand.Text())}}, nil
	}

	secret := &corev1.Secret{}
	if err := candidates.decodeOnly(secret, "Secrets that could be the Shoot's credentials"); err != nil {
		return nil, err
	}
	manifest.MergeStringData(secret)
	return secret, nil
}

// boundSecret is empty if the files lack the Shoot's binding.
func (docs documents) boundSecret(shoot *gardencorev1beta1.Shoot) (corev1.ObjectReference, error) {
	bindings := docs.ofKind(securityv1alpha1.SchemeGroupVersion.WithKind("CredentialsBinding")).
		named(ptr.Deref(shoot.Spec.CredentialsBindingName, ""))
	if len(bindings) > 0 {
		binding := &securityv1alpha1.CredentialsBinding{}
		err := bindings.decodeOnly(binding, "CredentialsBindings of that name")
		return binding.CredentialsRef, err
	}

	//nolint:staticcheck // Users' files still have SecretBindings.
	bindingName, binding := shoot.Spec.SecretBindingName, &gardencorev1beta1.SecretBinding{}
	bindings = docs.ofKind(gardencorev1beta1.SchemeGroupVersion.WithKind("SecretBinding")).named(ptr.Deref(bindingName, ""))
	if len(bindings) == 0 {
		return corev1.ObjectReference{}, nil
	}
	err := bindings.decodeOnly(binding, "SecretBindings of that name")
	return corev1.ObjectReference{APIVersion: "v1", Kind: secretKind.Kind, Namespace: binding.SecretRef.Namespace, Name: binding.SecretRef.Name}, err
}

func (docs documents) withCredentials() (documents, error) {
	var found documents
	for _, doc := range docs {
		secret := &corev1.Secret{}
		if err := yamlfile.Decode(doc, secret); err != nil {
			return nil, err
		}
		manifest.MergeStringData(secret)
		if len(secret.Data[metalv1alpha1.SecretKeyHMAC]) > 0 || len(secret.Data[metalv1alpha1.SecretKeyToken]) > 0 {
			found = append(found, doc)
		}
	}
	return found, nil
}
