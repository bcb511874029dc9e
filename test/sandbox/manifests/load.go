package manifests

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	metalshoot "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/yamlfile"
)

type documents []manifest.Document

// Load reads files and folders that hold one Shoot and its CloudProfile, and perhaps its credentials and a
// ControllerConfiguration. Other objects are skipped. The result is as written; Complete fills the gaps. Only the
// credentials' limits are dropped, because tests give their shoots other projects and networks.
func Load(paths ...string) (*Manifests, error) {
	all, err := yamlfile.Read(paths...)
	if err != nil {
		return nil, err
	}
	docs, m := documents(all), &Manifests{}

	if m.Shoot, err = docs.shoot(); err != nil {
		return nil, err
	}
	if m.CloudProfile, err = docs.cloudProfile(m.Shoot); err != nil {
		return nil, err
	}
	if m.Secret, err = docs.credentials(m.Shoot); err != nil {
		return nil, err
	}
	for _, key := range metalshoot.LimitKeys() {
		delete(m.Secret.Data, key)
	}
	if m.ControllerConfiguration, err = docs.controllerConfiguration(); err != nil {
		return nil, err
	}
	if m.Resources, err = docs.resources(m.Shoot); err != nil {
		return nil, err
	}
	// Manifests that cannot be completed should fail now, and not after the seed has started.
	if err := m.DeepCopy().Complete(); err != nil {
		return nil, err
	}
	return m, nil
}

func (docs documents) shoot() (*gardencorev1beta1.Shoot, error) {
	shoots := docs.ofKind(gardencorev1beta1.SchemeGroupVersion.WithKind("Shoot"))
	if len(shoots) == 0 {
		return nil, errors.New("the files hold no Shoot (core.gardener.cloud/v1beta1)")
	}
	shoot := &gardencorev1beta1.Shoot{}
	if err := shoots.decodeOnly(shoot, "Shoots"); err != nil {
		return nil, err
	}
	if err := checkShoot(shoot); err != nil {
		return nil, fmt.Errorf("%s: %w", shoots[0], err)
	}

	provider := shoot.Spec.Provider
	if err := errors.Join(
		checkEmbedded(shoots[0], "spec.provider.infrastructureConfig", provider.InfrastructureConfig, &metalv1alpha1.InfrastructureConfig{}),
		checkEmbedded(shoots[0], "spec.provider.controlPlaneConfig", provider.ControlPlaneConfig, &metalv1alpha1.ControlPlaneConfig{}),
	); err != nil {
		return nil, err
	}

	// A Shoot that was exported from a garden is created anew here.
	shoot.ObjectMeta = metav1.ObjectMeta{Name: shoot.Name, Namespace: shoot.Namespace, Labels: shoot.Labels, Annotations: shoot.Annotations}
	shoot.Status = gardencorev1beta1.ShootStatus{}
	return shoot, nil
}

func checkShoot(shoot *gardencorev1beta1.Shoot) error {
	switch {
	case shoot.Name == "":
		return errors.New("metadata.name is missing")
	case shoot.Spec.Provider.Type != metalv1alpha1.ProviderType:
		return fmt.Errorf("spec.provider.type is %q, and the sandbox serves only %q", shoot.Spec.Provider.Type, metalv1alpha1.ProviderType)
	case v1beta1helper.IsWorkerless(shoot):
		return errors.New("spec.provider.workers is empty, and Gardener asks nothing of a provider for a workerless shoot")
	case shoot.Spec.Provider.InfrastructureConfig == nil:
		return errors.New("spec.provider.infrastructureConfig is missing")
	case v1beta1helper.HibernationIsEnabled(shoot):
		return errors.New("spec.hibernation.enabled is set, so there would be no nodes to show; hibernate the shoot once it is up")
	default:
		return nil
	}
}

// checkEmbedded refuses a misspelt field, which would otherwise look like an omitted one.
func checkEmbedded(parent manifest.Document, field string, raw *runtime.RawExtension, into runtime.Object) error {
	if raw == nil {
		return nil
	}
	parent.JSON = raw.Raw
	if err := yamlfile.Decode(parent, into); err != nil {
		return fmt.Errorf("%w (in %s)", err, field)
	}
	return nil
}

func (docs documents) cloudProfile(shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.CloudProfile, error) {
	profiles := docs.ofKind(gardencorev1beta1.SchemeGroupVersion.WithKind("CloudProfile"))
	name := ptr.Deref(shoot.Spec.CloudProfileName, "") //nolint:staticcheck // Users' files still have it.
	if reference := shoot.Spec.CloudProfile; reference != nil {
		if reference.Kind == v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile {
			return nil, fmt.Errorf("the Shoot uses NamespacedCloudProfile %q, which only a garden can merge with its parent", reference.Name)
		}
		name = reference.Name
	}

	if len(profiles) == 0 {
		return nil, errors.New("the files hold no CloudProfile (core.gardener.cloud/v1beta1); give the Shoot's profile as well")
	}
	candidates := profiles
	if name != "" {
		if candidates = profiles.named(name); len(candidates) == 0 {
			return nil, fmt.Errorf("the Shoot uses CloudProfile %q, but the files hold only:%s", name, profiles)
		}
	}
	profile := &gardencorev1beta1.CloudProfile{}
	if err := candidates.decodeOnly(profile, "CloudProfiles that the Shoot could use"); err != nil {
		return nil, err
	}
	if profile.Spec.ProviderConfig == nil {
		return nil, fmt.Errorf("%s: spec.providerConfig is missing", candidates[0])
	}
	return profile, nil
}

func (docs documents) controllerConfiguration() (*configv1alpha1.ControllerConfiguration, error) {
	config := &configv1alpha1.ControllerConfiguration{}
	configs := docs.ofKind(configv1alpha1.SchemeGroupVersion.WithKind("ControllerConfiguration"))
	if len(configs) == 0 {
		return config, nil
	}
	return config, configs.decodeOnly(config, "ControllerConfigurations")
}

func (docs documents) ofKind(kind schema.GroupVersionKind) documents {
	return docs.filter(func(doc manifest.Document) bool { return doc.GroupVersionKind == kind })
}

func (docs documents) named(name string) documents {
	return docs.filter(func(doc manifest.Document) bool { return doc.Name == name })
}

func (docs documents) filter(keep func(manifest.Document) bool) documents {
	return slices.DeleteFunc(slices.Clone(docs), func(doc manifest.Document) bool { return !keep(doc) })
}

// decodeOnly decodes the one document, and refuses to choose among several.
func (docs documents) decodeOnly(into runtime.Object, plural string) error {
	if len(docs) > 1 {
		return fmt.Errorf("the files hold %d %s; give only one of:%s", len(docs), plural, docs)
	}
	return yamlfile.Decode(docs[0], into)
}

// String lists the documents, each on a new line.
func (docs documents) String() string {
	var list strings.Builder
	for _, doc := range docs {
		fmt.Fprintf(&list, "\n  %s", doc)
	}
	return list.String()
}
