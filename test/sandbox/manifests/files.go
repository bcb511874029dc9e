package manifests

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/utils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/yamlfile"
)

// Files holds the objects in users' files, for a garden. They stay as written, except that what the sandbox's garden
// needs is added, and references to another landscape or to a time of day are removed.
type Files struct {
	Shoot *gardencorev1beta1.Shoot
	// Dependencies are what a Shoot can refer to, in the order in which a garden accepts them.
	Dependencies            []client.Object
	ControllerConfiguration *configv1alpha1.ControllerConfiguration
}

// ReadFiles reads files and folders that hold one Shoot and its profile, and perhaps its credentials and a
// ControllerConfiguration. Kinds that no Shoot depends on are skipped.
func ReadFiles(paths ...string) (*Files, error) {
	all, err := yamlfile.Read(paths...)
	if err != nil {
		return nil, err
	}
	docs, f := documents(all), &Files{}
	if f.Shoot, err = docs.shoot(); err != nil {
		return nil, err
	}
	if f.ControllerConfiguration, err = docs.controllerConfiguration(); err != nil {
		return nil, err
	}
	f.Shoot.Namespace = cmp.Or(f.Shoot.Namespace, defaultNamespace)
	// These fields refer to the seeds of another landscape.
	f.Shoot.Spec.SeedName, f.Shoot.Spec.SeedSelector, f.Shoot.Spec.Tolerations = nil, nil, nil
	// With these, a run would depend on the time of day.
	if maintenance := f.Shoot.Spec.Maintenance; maintenance != nil {
		maintenance.TimeWindow = nil
	}
	if hibernation := f.Shoot.Spec.Hibernation; hibernation != nil {
		hibernation.Schedules = nil
	}
	markApplied(f.Shoot, docs.ofKind(gardencorev1beta1.SchemeGroupVersion.WithKind("Shoot"))[0])

	if err := errors.Join(f.readDependencies(docs), f.placeShoot(docs)); err != nil {
		return nil, err
	}
	return f, f.provideCredentials(docs)
}

// Objects returns all that goes to the garden, the Shoot last.
func (f *Files) Objects() []client.Object {
	return append(slices.Clone(f.Dependencies), f.Shoot)
}

func (f *Files) readDependencies(docs documents) error {
	for _, kind := range []schema.GroupVersionKind{
		gardencorev1beta1.SchemeGroupVersion.WithKind("CloudProfile"),
		gardencorev1beta1.SchemeGroupVersion.WithKind("NamespacedCloudProfile"),
		corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		secretKind,
		internalSecretKind,
		gardencorev1beta1.SchemeGroupVersion.WithKind("SecretBinding"),
		securityv1alpha1.SchemeGroupVersion.WithKind("CredentialsBinding"),
	} {
		for _, doc := range docs.ofKind(kind) {
			empty, err := kubernetes.GardenScheme.New(kind)
			if err != nil {
				return err
			}
			object := empty.(client.Object)
			if err := yamlfile.Decode(doc, object); err != nil {
				return err
			}
			clearServerFields(object)
			markApplied(object, doc)
			if profile, ok := object.(*gardencorev1beta1.CloudProfile); ok {
				profile.Spec.SeedSelector = nil
			} else {
				object.SetNamespace(cmp.Or(object.GetNamespace(), f.Shoot.Namespace))
			}
			f.Dependencies = append(f.Dependencies, object)
		}
	}
	return nil
}

// placeShoot names the only CloudProfile and its first region, if the Shoot names none.
func (f *Files) placeShoot(docs documents) error {
	spec := &f.Shoot.Spec
	if reference := spec.CloudProfile; reference != nil && reference.Kind == v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile {
		if len(docs.ofKind(gardencorev1beta1.SchemeGroupVersion.WithKind(reference.Kind)).named(reference.Name)) == 0 {
			return fmt.Errorf("the Shoot uses NamespacedCloudProfile %q; give it and its parent as well", reference.Name)
		}
		return nil
	}
	profile, err := docs.cloudProfile(f.Shoot)
	if err != nil {
		return err
	}
	if spec.CloudProfileName == nil { //nolint:staticcheck // Users' files still have it.
		fill(&spec.CloudProfile, gardencorev1beta1.CloudProfileReference{Name: profile.Name})
	}
	if spec.Region == "" && len(profile.Spec.Regions) > 0 {
		spec.Region = profile.Spec.Regions[0].Name
	}
	return nil
}

// provideCredentials adds the Shoot's binding and its secret, where the files lack them.
func (f *Files) provideCredentials(docs documents) error {
	secret, err := docs.credentials(f.Shoot)
	if err != nil {
		return err
	}
	bound, err := docs.boundSecret(f.Shoot)
	if err != nil {
		return err
	}
	if secret.Name == "" { // The files have no secret, so it was generated.
		secret.Namespace, secret.Name = cmp.Or(bound.Namespace, f.Shoot.Namespace), cmp.Or(bound.Name, "sandbox-credentials")
		var generated client.Object = &gardencorev1beta1.InternalSecret{ObjectMeta: secret.ObjectMeta, Data: secret.Data}
		secret.SetGroupVersionKind(internalSecretKind)
		if bound.Kind == secretKind.Kind || f.Shoot.Spec.SecretBindingName != nil { //nolint:staticcheck // Users' files still have SecretBindings.
			secret.SetGroupVersionKind(secretKind)
			generated = secret
		}
		f.Dependencies = slices.Insert(f.Dependencies, 0, generated)
	}
	secret.Namespace = cmp.Or(secret.Namespace, f.Shoot.Namespace)
	if bound.Name == "" {
		f.Dependencies = append(f.Dependencies, f.bindingFor(secret))
	}
	return nil
}

//nolint:staticcheck // Users' files still have SecretBindings.
func (f *Files) bindingFor(secret *corev1.Secret) client.Object {
	spec := &f.Shoot.Spec
	if spec.SecretBindingName != nil {
		return &gardencorev1beta1.SecretBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.Shoot.Namespace, Name: *spec.SecretBindingName},
			Provider:   &gardencorev1beta1.SecretBindingProvider{Type: metalv1alpha1.ProviderType},
			SecretRef:  corev1.SecretReference{Namespace: secret.Namespace, Name: secret.Name},
		}
	}
	spec.CredentialsBindingName = new(ptr.Deref(spec.CredentialsBindingName, metalv1alpha1.ProviderType))
	return &securityv1alpha1.CredentialsBinding{
		ObjectMeta:     metav1.ObjectMeta{Namespace: f.Shoot.Namespace, Name: *spec.CredentialsBindingName},
		Provider:       securityv1alpha1.CredentialsBindingProvider{Type: metalv1alpha1.ProviderType},
		CredentialsRef: corev1.ObjectReference{APIVersion: secret.APIVersion, Kind: secret.Kind, Namespace: secret.Namespace, Name: secret.Name},
	}
}

// clearServerFields lets an object that was exported from a garden be created again.
func clearServerFields(object client.Object) {
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetFinalizers(nil)
	object.SetOwnerReferences(nil)
	object.SetManagedFields(nil)
}

// markApplied sets the annotation from which a later `kubectl apply` learns which fields were removed from the file.
func markApplied(object client.Object, doc manifest.Document) {
	object.SetAnnotations(utils.MergeStringMaps(object.GetAnnotations(), map[string]string{corev1.LastAppliedConfigAnnotation: string(doc.JSON)}))
}
