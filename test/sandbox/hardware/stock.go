package hardware

import (
	"errors"
	"fmt"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

// machinesPerFirewall allows for a roll, during which the old and the new firewall run side by side.
const machinesPerFirewall = 2

// Limits keep the simulator from giving a shoot whatever it asks for, so that an operator can rehearse failures.
type Limits struct {
	// FreeServers, if set, is how many servers of each size are left once the first shoot is up. No shoot gets more.
	FreeServers *int
	// FixedCredentials makes the simulator accept only those of the first shoot, as they were at first.
	FixedCredentials bool
}

// Supplier stocks one simulator for all its shoots. It is safe for concurrent use.
type Supplier struct {
	Metal *metalsim.Simulator
	Limits

	mutex         sync.Mutex
	hasFirstShoot bool
	// supplied holds the sizes that have their FreeServers, by partition.
	supplied map[string]sets.Set[string]
}

// Stock gives the simulator all that a completed shoot expects to find in metal-api. Each call adds enough free
// machines for that shoot at its largest.
func Stock(metal *metalsim.Simulator, m *manifests.Manifests) error {
	return (&Supplier{Metal: metal}).Stock(m)
}

// Stock is the function of that name, within the limits.
func (s *Supplier) Stock(m *manifests.Manifests) error {
	// Two calls at once could both add the same network or image.
	s.mutex.Lock()
	defer s.mutex.Unlock()
	metal := s.Metal
	infrastructure, err := m.InfrastructureConfig()
	if err != nil {
		return err
	}
	if infrastructure.PartitionID == "" || infrastructure.ProjectID == "" {
		return errors.New("the Shoot's spec.provider.infrastructureConfig needs a partitionID and a projectID")
	}

	if !s.FixedCredentials || !s.hasFirstShoot {
		s.acceptCredentials(m)
	}
	metal.AddProject(metalsim.Project{ID: infrastructure.ProjectID})

	if err := stockNetworks(metal, infrastructure, m.Shoot.Spec.Networking.Nodes); err != nil {
		return err
	}
	sizes, err := stockCatalog(metal, m, infrastructure.PartitionID)
	if err != nil {
		return err
	}
	if err := s.addMachines(m, infrastructure); err != nil {
		return err
	}
	s.hasFirstShoot = true
	return s.addFreeServers(infrastructure.PartitionID, sizes.Insert(infrastructure.Firewall.Size))
}

func (s *Supplier) acceptCredentials(m *manifests.Manifests) {
	if key := m.Secret.Data[metalv1alpha1.SecretKeyHMAC]; len(key) > 0 {
		s.Metal.AddHMACKey(metalsim.AuthTypeAdmin, string(key))
	}
	if token := m.Secret.Data[metalv1alpha1.SecretKeyToken]; len(token) > 0 {
		s.Metal.AddToken(string(token), metalsim.RoleAdmin)
	}
}

// stockCatalog adds what the CloudProfile offers, so that a test can move its shoot to another size or image. It
// returns the sizes.
func stockCatalog(metal *metalsim.Simulator, m *manifests.Manifests, partitionID string) (sets.Set[string], error) {
	profile, err := m.CloudProfileConfig()
	if err != nil {
		return nil, err
	}
	sizes := sets.New[string]()
	// An image ID that metal-api would refuse matters only if the shoot uses it, which addMachines finds out.
	for _, controlPlane := range profile.MetalControlPlanes {
		for _, id := range controlPlane.FirewallImages {
			_ = metal.AddImage(metalsim.Image{ID: id, Features: []string{metalsim.FeatureFirewall}})
		}
		for _, size := range controlPlane.Partitions[partitionID].FirewallTypes {
			metal.AddSize(metalsim.Size{ID: size})
			sizes.Insert(size)
		}
	}
	for _, image := range m.CloudProfile.Spec.MachineImages {
		for _, version := range image.Versions {
			_ = metal.AddImage(metalsim.Image{ID: imageID(m, image.Name, version.Version)})
		}
	}
	for _, machineType := range m.CloudProfile.Spec.MachineTypes {
		metal.AddSize(sizeOf(m, machineType.Name))
		sizes.Insert(machineType.Name)
	}
	return sizes, nil
}

func (s *Supplier) addMachines(m *manifests.Manifests, infrastructure *metalv1alpha1.InfrastructureConfig) error {
	add := func(size string, image metalsim.Image, smallest, largest int) error {
		var count int
		if s.FreeServers == nil {
			count = largest
		} else if !s.hasFirstShoot {
			count = smallest
		}
		s.Metal.AddSize(sizeOf(m, size))
		return errors.Join(s.Metal.AddImage(image), s.Metal.AddMachines(infrastructure.PartitionID, size, count))
	}

	firewall := infrastructure.Firewall
	replicas := int(ptr.Deref(firewall.Replicas, 1))
	if err := add(firewall.Size, metalsim.Image{ID: firewall.Image, Features: []string{metalsim.FeatureFirewall}}, replicas, machinesPerFirewall*replicas); err != nil {
		return fmt.Errorf("firewall: %w", err)
	}
	for _, pool := range m.Shoot.Spec.Provider.Workers {
		image := metalsim.Image{ID: imageID(m, pool.Machine.Image.Name, *pool.Machine.Image.Version)}
		if layout := shoot.UsableWorkerConfig(pool.ProviderConfig).FilesystemLayout; layout != "" {
			s.Metal.AddFilesystemLayout(layout)
		}
		count, err := largestSize(pool)
		if err == nil {
			err = add(pool.Machine.Type, image, int(pool.Minimum), count)
		}
		if err != nil {
			return fmt.Errorf("pool %s: %w", pool.Name, err)
		}
	}
	return nil
}

// addFreeServers gives each size in the partition its fixed number, once.
func (s *Supplier) addFreeServers(partition string, sizes sets.Set[string]) error {
	if s.FreeServers == nil {
		return nil
	}
	if s.supplied == nil {
		s.supplied = map[string]sets.Set[string]{}
	}
	for _, size := range sets.List(sizes.Difference(s.supplied[partition])) {
		if err := s.Metal.AddMachines(partition, size, *s.FreeServers); err != nil {
			return err
		}
	}
	s.supplied[partition] = sizes.Union(s.supplied[partition])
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
