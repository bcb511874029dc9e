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

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// What is made up where neither the files nor Gardener's defaults say anything.
const (
	defaultNamespace     = "garden-sandbox"
	defaultDomainSuffix  = "sandbox.test"
	defaultNetworkType   = "calico"
	defaultPodsCIDR      = "10.240.0.0/13"
	defaultServicesCIDR  = "10.248.0.0/18"
	defaultFirewallImage = "firewall-ubuntu-3.0"
)

// maxProjectNameLength is Gardener's limit. A project's namespace may be longer.
const maxProjectNameLength = 10

// Complete fills in what a garden would have by the time a gardenlet sees the Shoot. It changes nothing that is set.
func (m *Manifests) Complete() error {
	manifest.MergeStringData(m.Secret)
	defaulting.ProfileLikeGardener(m.CloudProfile)
	m.completeIdentity()
	completeNetworking(m.Shoot)
	defaulting.LikeGardener(m.Shoot, &m.CloudProfile.Spec)
	if version := m.Shoot.Spec.Kubernetes.Version; strings.Count(version, ".") < 2 {
		return fmt.Errorf("the Shoot's spec.kubernetes.version: the CloudProfile offers no version %s that is supported", version)
	}
	return m.completeFirewall()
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

func completeNetworking(shoot *gardencorev1beta1.Shoot) {
	fill(&shoot.Spec.Networking, gardencorev1beta1.Networking{})
	fill(&shoot.Spec.Networking.Type, defaultNetworkType)
	fill(&shoot.Spec.Networking.Pods, defaultPodsCIDR)
	fill(&shoot.Spec.Networking.Services, defaultServicesCIDR)
}

func (m *Manifests) completeFirewall() error {
	profile, err := m.CloudProfileConfig()
	if err != nil {
		return err
	}
	infrastructure, err := m.InfrastructureConfig()
	if err != nil || (infrastructure.Firewall.Image != "" && infrastructure.Firewall.Size != "") {
		return nil //nolint:nilerr // Judging a broken infrastructureConfig is the provider's job.
	}

	var images, sizes []string
	for _, controlPlane := range profile.MetalControlPlanes {
		if partition, ok := controlPlane.Partitions[infrastructure.PartitionID]; ok {
			images, sizes = controlPlane.FirewallImages, partition.FirewallTypes
		}
	}
	for _, pool := range m.Shoot.Spec.Provider.Workers {
		sizes = append(sizes, pool.Machine.Type)
	}
	return m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
		config.Firewall.Image = cmp.Or(config.Firewall.Image, firewall.DefaultImage(images), defaultFirewallImage)
		config.Firewall.Size = cmp.Or(config.Firewall.Size, cmp.Or(sizes...))
	})
}

// fill sets an optional field that is unset.
func fill[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}
