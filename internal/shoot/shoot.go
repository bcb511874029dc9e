// Package shoot answers what the controllers and webhooks ask about a shoot, from its Cluster resource and the seed.
package shoot

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// The paths of the provider configurations, for error messages.
const (
	InfrastructureConfigPath = "spec.provider.infrastructureConfig"
	ControlPlaneConfigPath   = "spec.provider.controlPlaneConfig"
)

// Shoot is a shoot on metal-stack.
type Shoot struct {
	// Name is the Shoot's name, which its Infrastructure shares.
	Name string
	// Namespace is the shoot's namespace in the seed.
	Namespace string
	// Owner identifies the shoot in metal-api.
	Owner        metal.Owner
	Firewall     metalv1alpha1.Firewall
	ControlPlane metalv1alpha1.ControlPlaneConfig
	// Installation is the CloudProfile's metal control plane that holds the shoot's partition.
	Installation metalv1alpha1.MetalControlPlane
	// Networking is the Shoot's own, and empty if it has none.
	Networking gardencorev1beta1.Networking
	// KubernetesVersion is that of the control plane.
	KubernetesVersion string
	// Domain is empty if the shoot has no DNS domain.
	Domain    string
	SSHAccess bool
	Pools     []gardencorev1beta1.Worker
	// IsForTesting holds for the purpose testing, for which Gardener runs no monitoring.
	IsForTesting bool
	// FirewallUpdateTime is when the owner last asked for the newest firewall image, and zero for never.
	FirewallUpdateTime time.Time
	// Limits are those of the credentials, and are known only after Connect.
	Limits Limits
}

// FromCluster resolves the shoot as the Cluster resource holds it.
func FromCluster(cluster *extensionscontroller.Cluster) (*Shoot, error) {
	return resolve(cluster, nil, nil)
}

// ForInfrastructure resolves the shoot with the configuration that the Infrastructure was last given.
func ForInfrastructure(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) (*Shoot, error) {
	// A broken controlPlaneConfig must not keep the network from being freed.
	return resolve(cluster, infrastructure.Spec.ProviderConfig, &runtime.RawExtension{})
}

// At resolves a shoot with only the given project and partition, and ignores its provider configurations.
func At(cluster *extensionscontroller.Cluster, projectID, partitionID string) (*Shoot, error) {
	placement, err := json.Marshal(metalv1alpha1.InfrastructureConfig{ProjectID: projectID, PartitionID: partitionID})
	if err != nil {
		return nil, err
	}
	return resolve(cluster, &runtime.RawExtension{Raw: placement}, &runtime.RawExtension{})
}

// ForControlPlane resolves the shoot with the configuration that the ControlPlane was last given.
func ForControlPlane(cluster *extensionscontroller.Cluster, controlPlane *extensionsv1alpha1.ControlPlane) (*Shoot, error) {
	return resolve(cluster, nil, controlPlane.Spec.ProviderConfig)
}

// resolve takes from the Shoot each configuration that is not given.
func resolve(cluster *extensionscontroller.Cluster, rawInfrastructure, rawControlPlane *runtime.RawExtension) (*Shoot, error) {
	if cluster == nil || cluster.Shoot == nil || cluster.CloudProfile == nil {
		return nil, errors.New("the Cluster resource lacks the Shoot or the CloudProfile")
	}
	spec := cluster.Shoot.Spec

	infrastructure, err := decodeInfrastructureConfig(cmp.Or(rawInfrastructure, spec.Provider.InfrastructureConfig))
	if err != nil {
		return nil, err
	}
	controlPlane, err := decodeControlPlaneConfig(cmp.Or(rawControlPlane, spec.Provider.ControlPlaneConfig))
	if err != nil {
		return nil, err
	}
	installation, err := findInstallation(cluster.CloudProfile, infrastructure.PartitionID)
	if err != nil {
		return nil, err
	}

	return &Shoot{
		Name:         cluster.Shoot.Name,
		Namespace:    cluster.ObjectMeta.Name,
		Owner:        metal.Owner{ID: string(cluster.Shoot.UID), ProjectID: infrastructure.ProjectID, PartitionID: infrastructure.PartitionID},
		Firewall:     infrastructure.Firewall,
		ControlPlane: controlPlane,
		Installation: installation,
		Networking:   ptr.Deref(spec.Networking, gardencorev1beta1.Networking{}),
		Domain:       ptr.Deref(ptr.Deref(spec.DNS, gardencorev1beta1.DNS{}).Domain, ""),
		SSHAccess:    v1beta1helper.ShootEnablesSSHAccess(cluster.Shoot),
		Pools:        spec.Provider.Workers,
		IsForTesting: v1beta1helper.GetPurpose(cluster.Shoot) == gardencorev1beta1.ShootPurposeTesting,

		KubernetesVersion:  spec.Kubernetes.Version,
		FirewallUpdateTime: metalv1alpha1.FirewallUpdateTime(cluster.Shoot.Annotations),
	}, nil
}

// DisablesDuros reports whether the Shoot turns our Duros off.
func (s *Shoot) DisablesDuros() bool {
	return ptr.Deref(s.ControlPlane.FeatureGates.DisableDuros, false)
}

// UsesCilium reports whether Cilium, and not MetalLB, announces the shoot's load balancers.
func (s *Shoot) UsesCilium() bool {
	return IsCilium(&s.Networking)
}

// IsCilium is UsesCilium for a shoot that is not resolved.
func IsCilium(networking *gardencorev1beta1.Networking) bool {
	return networking != nil && ptr.Deref(networking.Type, "") == "cilium"
}
