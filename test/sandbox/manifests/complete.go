package manifests

import (
	"cmp"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// The values for what a garden takes from its own set-up, and users' files may leave out.
const (
	defaultNamespace    = "garden-sandbox"
	defaultDomainSuffix = "sandbox.test"
)

// maxProjectNameLength is Gardener's limit. A project's namespace may be longer.
const maxProjectNameLength = 10

// Complete makes the Shoot one that a garden would store: it gets an identity, Gardener's defaults and those of our
// admission, without an operator's overrides. A second call changes nothing.
func (m *Manifests) Complete() error {
	manifest.MergeStringData(m.Secret)
	apiserver.DefaultProfile(m.CloudProfile)
	m.completeIdentity()
	// The garden refuses what stays without a default, with the field's path.
	_ = apiserver.Default(m.Shoot, nil, &m.CloudProfile.Spec)
	if version := m.Shoot.Spec.Kubernetes.Version; strings.Count(version, ".") < 2 {
		return fmt.Errorf("the Shoot's spec.kubernetes.version: the CloudProfile offers no version %s that is supported", version)
	}
	defaults, err := defaulting.FromEnvironment(nil)
	if err != nil {
		return err
	}
	defaults.Apply(m.Shoot, nil, validation.NewProfile(m.CloudProfile.Spec))
	return nil
}

// ProjectName returns the Gardener project that a namespace stands for.
func ProjectName(namespace string) string {
	name := strings.TrimPrefix(namespace, gardenerutils.ProjectNamespacePrefix)
	if len(name) > maxProjectNameLength {
		return utils.ComputeSHA256Hex([]byte(name))[:maxProjectNameLength]
	}
	return name
}

func (m *Manifests) completeIdentity() {
	shoot := m.Shoot
	shoot.Namespace = cmp.Or(shoot.Namespace, defaultNamespace)
	if shoot.UID == "" {
		shoot.UID = uuid.NewUUID()
	}
	if shoot.CreationTimestamp.IsZero() {
		shoot.CreationTimestamp = metav1.Now()
	}
	fill(&shoot.Spec.CloudProfile, gardencorev1beta1.CloudProfileReference{})
	shoot.Spec.CloudProfile.Kind = cmp.Or(shoot.Spec.CloudProfile.Kind, v1beta1constants.CloudProfileReferenceKindCloudProfile)
	shoot.Spec.CloudProfile.Name = m.CloudProfile.Name
	if shoot.Spec.Region == "" && len(m.CloudProfile.Spec.Regions) > 0 {
		shoot.Spec.Region = m.CloudProfile.Spec.Regions[0].Name
	}
	//nolint:staticcheck // Users' files still have SecretBindings.
	if shoot.Spec.SecretBindingName == nil {
		fill(&shoot.Spec.CredentialsBindingName, metalv1alpha1.ProviderType)
	}
	fill(&shoot.Spec.DNS, gardencorev1beta1.DNS{})
	fill(&shoot.Spec.DNS.Domain, fmt.Sprintf("%s.%s.%s", shoot.Name, ProjectName(shoot.Namespace), defaultDomainSuffix))
}

// fill sets an optional field that is unset.
func fill[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}
