package cloudprofile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// builder makes a profile of an inventory, without I/O.
type builder struct {
	Options
	inventory metal.Inventory
	now       time.Time
	notes     []string
}

func (b *builder) notef(format string, arguments ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, arguments...))
}

func (b *builder) build(kubernetes []gardencorev1beta1.ExpirableVersion, controllers []metalv1alpha1.FirewallControllerVersion) ([]byte, error) {
	if err := b.checkPatterns(); err != nil {
		return nil, err
	}
	partitionIDs, err := b.partitionIDs()
	if err != nil {
		return nil, err
	}
	machineTypes, err := b.machineTypes(partitionIDs)
	if err != nil {
		return nil, err
	}
	partitions, err := b.partitions(partitionIDs, machineTypes)
	if err != nil {
		return nil, err
	}
	images := b.images()
	machineImages, err := b.machineImages(images)
	if err != nil {
		return nil, err
	}
	firewallImages, err := b.firewallImages(images)
	if err != nil {
		return nil, err
	}

	controlPlane := metalv1alpha1.MetalControlPlane{Endpoint: b.Endpoint, Partitions: partitions, FirewallControllerVersions: controllers}
	for _, image := range firewallImages {
		controlPlane.FirewallImages = append(controlPlane.FirewallImages, image.id)
	}
	b.noteFirewallDefaults(controlPlane)
	config, err := json.Marshal(metalv1alpha1.CloudProfileConfig{
		TypeMeta:           metalv1alpha1.TypeMeta("CloudProfileConfig"),
		MetalControlPlanes: map[string]metalv1alpha1.MetalControlPlane{b.Region: controlPlane},
	})
	if err != nil {
		return nil, err
	}
	return render(b.Name, gardencorev1beta1.CloudProfileSpec{
		Type:                metalv1alpha1.ProviderType,
		Kubernetes:          gardencorev1beta1.KubernetesSettings{Versions: kubernetes},
		MachineCapabilities: b.capabilityDefinitions(),
		MachineImages:       machineImages,
		MachineTypes:        machineTypes,
		Regions:             []gardencorev1beta1.Region{{Name: b.Region, Zones: b.zones(partitionIDs, machineTypes)}},
		ProviderConfig:      &runtime.RawExtension{Raw: config},
	}, firewallImages)
}

// checkPatterns catches a typing error, which would declare arm64 hardware as amd64.
func (b *builder) checkPatterns() error {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(b.inventory.Sizes)), maps.Keys(b.inventory.Images))
	for _, pattern := range b.ARM64 {
		if !slices.ContainsFunc(ids, func(id string) bool { return matches(pattern, id) }) {
			return fmt.Errorf("--arm64 %q matches the ID of no size and no image", pattern)
		}
	}
	return nil
}

// capabilityDefinitions are needed for two architectures: without them, Gardener gives a pool that names no image the
// profile's first, whatever it runs on.
func (b *builder) capabilityDefinitions() []gardencorev1beta1.CapabilityDefinition {
	if len(b.ARM64) == 0 {
		return nil
	}
	return []gardencorev1beta1.CapabilityDefinition{{
		Name: v1beta1constants.ArchitectureName, Values: []string{v1beta1constants.ArchitectureAMD64, v1beta1constants.ArchitectureARM64},
	}}
}

func (b *builder) capabilitiesOf(id string) gardencorev1beta1.Capabilities {
	if len(b.ARM64) == 0 {
		return nil
	}
	return gardencorev1beta1.Capabilities{v1beta1constants.ArchitectureName: {b.architectureOf(id)}}
}

// noteFirewallDefaults points out unsuitable defaults. Admission picks a firewall's image by its ID alone, whatever its
// classification and architecture.
func (b *builder) noteFirewallDefaults(controlPlane metalv1alpha1.MetalControlPlane) {
	image := firewall.DefaultImage(controlPlane.FirewallImages)
	if classification := b.inventory.Images[image].Classification; classification != string(supported) {
		b.notef("firewall image %q is the default for new shoots, though its classification is %q", image, classification)
	}
	for _, id := range slices.Sorted(maps.Keys(controlPlane.Partitions)) {
		if sizes := controlPlane.Partitions[id].FirewallTypes; len(sizes) > 0 && b.architectureOf(sizes[0]) != b.architectureOf(image) {
			b.notef("partition %q: the firewall's default size %q and default image %q differ in architecture, so shoots must name one of the two", id, sizes[0], image)
		}
	}
}
