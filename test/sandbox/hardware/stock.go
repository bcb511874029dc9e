package hardware

import (
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

// machinesPerFirewall allows for a roll, during which the old and the new firewall run side by side.
const machinesPerFirewall = 2

// Stock gives the simulator all that a completed shoot expects to find in metal-api. Each call adds enough free
// machines for that shoot at its largest.
func Stock(metal *metalsim.Simulator, m *manifests.Manifests) error {
	infrastructure, err := m.InfrastructureConfig()
	if err != nil {
		return err
	}
	if infrastructure.PartitionID == "" || infrastructure.ProjectID == "" {
		return errors.New("the Shoot's spec.provider.infrastructureConfig needs a partitionID and a projectID")
	}

	if key := m.Secret.Data[metalv1alpha1.SecretKeyHMAC]; len(key) > 0 {
		metal.AddHMACKey(metalsim.AuthTypeAdmin, string(key))
	}
	if token := m.Secret.Data[metalv1alpha1.SecretKeyToken]; len(token) > 0 {
		metal.AddToken(string(token), metalsim.RoleAdmin)
	}
	metal.AddProject(metalsim.Project{ID: infrastructure.ProjectID})

	if err := stockNetworks(metal, infrastructure, m.Shoot.Spec.Networking.Nodes); err != nil {
		return err
	}
	if err := stockCatalog(metal, m, infrastructure.PartitionID); err != nil {
		return err
	}
	return stockMachines(metal, m, infrastructure)
}

// stockCatalog adds what the CloudProfile offers, so that a test can move its shoot to another size or image.
func stockCatalog(metal *metalsim.Simulator, m *manifests.Manifests, partitionID string) error {
	profile, err := m.CloudProfileConfig()
	if err != nil {
		return err
	}
	// An image ID that metal-api would refuse matters only if the shoot uses it, which stockMachines finds out.
	for _, controlPlane := range profile.MetalControlPlanes {
		for _, id := range controlPlane.FirewallImages {
			_ = metal.AddImage(metalsim.Image{ID: id, Features: []string{metalsim.FeatureFirewall}})
		}
		for _, size := range controlPlane.Partitions[partitionID].FirewallTypes {
			metal.AddSize(metalsim.Size{ID: size})
		}
	}
	for _, image := range m.CloudProfile.Spec.MachineImages {
		for _, version := range image.Versions {
			_ = metal.AddImage(metalsim.Image{ID: imageID(m, image.Name, version.Version)})
		}
	}
	for _, machineType := range m.CloudProfile.Spec.MachineTypes {
		metal.AddSize(sizeOf(m, machineType.Name))
	}
	return nil
}

func stockMachines(metal *metalsim.Simulator, m *manifests.Manifests, infrastructure *metalv1alpha1.InfrastructureConfig) error {
	add := func(size string, image metalsim.Image, count int) error {
		metal.AddSize(sizeOf(m, size))
		return errors.Join(metal.AddImage(image), metal.AddMachines(infrastructure.PartitionID, size, count))
	}

	firewall := infrastructure.Firewall
	if err := add(firewall.Size, metalsim.Image{ID: firewall.Image, Features: []string{metalsim.FeatureFirewall}}, machinesPerFirewall*int(ptr.Deref(firewall.Replicas, 1))); err != nil {
		return fmt.Errorf("firewall: %w", err)
	}
	for _, pool := range m.Shoot.Spec.Provider.Workers {
		image := metalsim.Image{ID: imageID(m, pool.Machine.Image.Name, *pool.Machine.Image.Version)}
		count, err := largestSize(pool)
		if err == nil {
			err = add(pool.Machine.Type, image, count)
		}
		if err != nil {
			return fmt.Errorf("pool %s: %w", pool.Name, err)
		}
	}
	return nil
}

func largestSize(pool gardencorev1beta1.Worker) (int, error) {
	size := int(max(pool.Minimum, pool.Maximum))
	surge, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(pool.MaxSurge, intstr.FromInt32(0)), size, true)
	return size + surge, err
}

func sizeOf(m *manifests.Manifests, name string) metalsim.Size {
	for _, machineType := range m.CloudProfile.Spec.MachineTypes {
		if machineType.Name == name {
			return metalsim.Size{ID: name, Cores: int32(machineType.CPU.Value()), MemoryBytes: machineType.Memory.Value()}
		}
	}
	return metalsim.Size{ID: name}
}

// imageID is the ID under which the operator of these manifests has registered an image with metal-api.
func imageID(m *manifests.Manifests, name, version string) string {
	for _, image := range m.ControllerConfiguration.MachineImages {
		if image.Name == name && image.Version == version {
			return image.Image
		}
	}
	return name + "-" + version
}
