// Package machines renders a Worker's pools as MachineClasses and MachineDeployments.
package machines

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Pool is a worker pool with the values that its objects depend on.
type Pool struct {
	extensionsv1alpha1.WorkerPool

	Shoot  *shoot.Shoot
	Worker *extensionsv1alpha1.Worker
	// Hash ends the class's name. A change of it replaces the pool's machines.
	Hash string
	// IgnoresLayout is set while the pool runs without the layout that it stores. ResolveHash decides that.
	IgnoresLayout bool
	// LiveTemplate is that of the pool's MachineDeployment before this reconcile, and empty for a new pool.
	LiveTemplate machinev1alpha1.MachineTemplateSpec
	// Image is the image's ID in metal-api.
	Image         string
	NodeNetworkID string
	UserData      []byte
	// layout, unless nil, overrides the one in the providerConfig.
	layout *string
}

// DeploymentName returns the name of a pool's MachineDeployment. Pools have no zones, so it has no zone suffix.
func DeploymentName(namespace, pool string) string {
	return namespace + "-" + pool
}

// ClassName returns the name of the pool's MachineClass and of its secret.
func (p Pool) ClassName() string {
	return DeploymentName(p.Worker.Namespace, p.Name) + "-" + p.Hash
}

// LiveClass returns the class that the pool has so far, if any.
func (p Pool) LiveClass() string {
	return p.LiveTemplate.Spec.Class.Name
}

// ClassSecret returns the class's secret. It has no copy of the credentials, which could only go stale.
func (p Pool) ClassSecret() *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:      p.ClassName(),
			Namespace: p.Worker.Namespace,
			Labels:    map[string]string{v1beta1constants.GardenerPurpose: v1beta1constants.GardenPurposeMachineClass},
		},
		Data: map[string][]byte{
			machineclass.SecretKeyUserData: p.UserData,
			machineclass.SecretKeyEndpoint: []byte(p.Shoot.Installation.Endpoint),
		},
	}
}

// Class returns the pool's MachineClass.
func (p Pool) Class() (*machinev1alpha1.MachineClass, error) {
	providerSpec, err := json.Marshal(p.providerSpec())
	if err != nil {
		return nil, err
	}
	return &machinev1alpha1.MachineClass{
		ObjectMeta:           metav1.ObjectMeta{Name: p.ClassName(), Namespace: p.Worker.Namespace},
		Provider:             metalv1alpha1.ProviderType,
		ProviderSpec:         runtime.RawExtension{Raw: providerSpec},
		SecretRef:            &corev1.SecretReference{Name: p.ClassName(), Namespace: p.Worker.Namespace},
		CredentialsSecretRef: p.Worker.Spec.SecretRef.DeepCopy(),
		NodeTemplate:         p.nodeTemplate(),
	}, nil
}

func (p Pool) providerSpec() machineclass.ProviderSpec {
	spec := machineclass.ProviderSpec{
		Partition: p.Shoot.Owner.PartitionID,
		Project:   p.Shoot.Owner.ProjectID,
		Size:      p.MachineType,
		Image:     p.Image,
		Network:   p.NodeNetworkID,
		Tags:      p.tags(),

		FilesystemLayout: p.Layout(),
	}
	if id := p.placementID(); id != "" {
		spec.PlacementTag = tag.New(machineclass.TagKeyPool, id)
	}
	// metal-api refuses an empty key.
	if key := string(p.Worker.Spec.SSHPublicKey); strings.TrimSpace(key) != "" {
		spec.SSHKeys = []string{key}
	}
	if isolation := p.Shoot.Isolation(); isolation != nil {
		for _, server := range isolation.DNSServers {
			spec.DNSServers = append(spec.DNSServers, machineclass.DNSServer{IP: server})
		}
		for _, server := range isolation.NTPServers {
			spec.NTPServers = append(spec.NTPServers, machineclass.NTPServer{Address: server})
		}
	}
	return spec
}

// IsFixedTag reports whether the provider sets the tag with this key itself.
func IsFixedTag(key string) bool {
	_, fixed := Pool{Shoot: &shoot.Shoot{}, Worker: &extensionsv1alpha1.Worker{}}.fixedTags()[key]
	return fixed || key == machineclass.TagKeyPool
}

func (p Pool) fixedTags() map[string]string {
	return map[string]string{
		tag.ClusterID:                  p.Shoot.Owner.ID,
		tag.ClusterName:                p.Worker.Namespace,
		tag.ClusterProject:             p.Shoot.Owner.ProjectID,
		metal.TagKeyNamespace:          p.Worker.Namespace,
		"kubernetes.io/role":           "node",
		corev1.LabelInstanceTypeStable: p.MachineType,
		corev1.LabelTopologyRegion:     p.Worker.Spec.Region,
		corev1.LabelTopologyZone:       p.Shoot.Owner.PartitionID,
	}
}

// NodeLabels returns the pool's labels, and the one by which its servers are spread. As a label, that one also reaches the
// tags of the running servers, so that they count after a change of the placement.
func (p Pool) NodeLabels() map[string]string {
	if id := p.placementID(); id != "" {
		return utils.MergeStringMaps(p.Labels, map[string]string{machineclass.TagKeyPool: id})
	}
	return p.Labels
}

// placementID is empty unless the pool is spread by itself. It has the shoot's UID, because a namespace may be too long
// for a label's value.
func (p Pool) placementID() string {
	if shoot.UsableWorkerConfig(p.ProviderConfig).Placement != metalv1alpha1.PlacementPool {
		return ""
	}
	return p.Shoot.Owner.ID + "." + p.Name
}

// tags lets the fixed tags win over the pool's labels: with another shoot's ID, orphan collection would free that
// shoot's machines.
func (p Pool) tags() []string {
	values := utils.MergeStringMaps(p.NodeLabels(), p.fixedTags())
	var tags []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		tags = append(tags, tag.New(key, values[key]))
	}
	return tags
}

// nodeTemplate lets cluster-autoscaler grow the pool from zero, if Gardener knows its capacity.
func (p Pool) nodeTemplate() *machinev1alpha1.NodeTemplate {
	template := p.providerSpec().NodeTemplate()
	template.Architecture = p.Architecture
	if known := p.NodeTemplate; known != nil {
		maps.Copy(template.Capacity, known.Capacity)
		template.VirtualCapacity = known.VirtualCapacity
	}
	if own := shoot.UsableWorkerConfig(p.ProviderConfig).NodeTemplate; own != nil {
		maps.Copy(template.Capacity, own.Capacity)
	}
	return template
}

// ResolveImage finds a pool's image in the operator's mapping, then among the images that the Worker already uses,
// and otherwise takes metal-api's usual ID, "<name>-<version>".
func ResolveImage(image extensionsv1alpha1.MachineImage, configured, inUse []metalv1alpha1.MachineImage) metalv1alpha1.MachineImage {
	for _, mapping := range slices.Concat(configured, inUse) {
		if mapping.Name == image.Name && mapping.Version == image.Version && mapping.Image != "" {
			return mapping
		}
	}
	return metalv1alpha1.MachineImage{Name: image.Name, Version: image.Version, Image: image.Name + "-" + image.Version}
}
