package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/extensions"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// ensureIsolation passes an isolated shoot's networks and mirrors on to the OS extension. old is nil on creation.
func ensureIsolation(ctx context.Context, seed client.Reader, osc, old *extensionsv1alpha1.OperatingSystemConfig) error {
	object, err := extensions.GetShoot(ctx, seed, osc.Namespace)
	if err != nil {
		return fmt.Errorf("reading the Cluster: %w", err)
	}
	// Gardener still annotates these objects during a deletion. That must not fail for a mistake that can no longer be
	// corrected.
	if object == nil || object.DeletionTimestamp != nil {
		return nil
	}
	// A baseline shoot is not resolved: a CloudProfile can be large, and a mistake elsewhere must not fail this object.
	if isolated, err := shoot.AsksForIsolation(object); err != nil || !isolated {
		return err
	}
	cluster, err := shoot.ReadCluster(ctx, seed, osc.Namespace)
	if err != nil {
		return err
	}
	s, err := shoot.FromCluster(cluster)
	if err != nil || s.Isolation() == nil {
		return err
	}
	own, err := poolMirrors(cluster.Shoot, osc.Labels[v1beta1constants.LabelWorkerPool])
	if err != nil {
		return err
	}
	partition := s.Isolation()
	isolation := &metalv1alpha1.NetworkIsolation{
		AllowedNetworks: partition.AllowedNetworks,
		RegistryMirrors: addMirrors(partition.RegistryMirrors, own),
	}
	if old != nil && hasLegacyFiles(old) {
		isolation.DNSServers, isolation.NTPServers = partition.DNSServers, partition.NTPServers
	}
	return setIsolation(&osc.Spec, isolation)
}

// poolMirrors reads the pool's own mirrors from the Shoot. In the OperatingSystemConfig they could not be distinguished from
// those that an earlier mutation left.
func poolMirrors(object *gardencorev1beta1.Shoot, poolName string) ([]metalv1alpha1.RegistryMirror, error) {
	for i, pool := range object.Spec.Provider.Workers {
		if pool.Name != poolName || pool.Machine.Image == nil {
			continue
		}
		var config metalv1alpha1.ImageProviderConfig
		if err := shoot.DecodeStored(pool.Machine.Image.ProviderConfig, &config); err != nil {
			return nil, fmt.Errorf("spec.provider.workers[%d].machine.image.providerConfig: %w", i, err)
		}
		if config.NetworkIsolation != nil {
			return config.NetworkIsolation.RegistryMirrors, nil
		}
	}
	return nil, nil
}

// addMirrors adds mirrors for the registries that have none yet. A registry has one file on the node.
func addMirrors(mirrors, more []metalv1alpha1.RegistryMirror) []metalv1alpha1.RegistryMirror {
	mirrors = slices.Clone(mirrors)
	for _, mirror := range more {
		mirror.MirrorOf = slices.DeleteFunc(mirror.MirrorOf, func(registry string) bool {
			return slices.ContainsFunc(mirrors, func(known metalv1alpha1.RegistryMirror) bool { return slices.Contains(known.MirrorOf, registry) })
		})
		if len(mirror.MirrorOf) > 0 {
			mirrors = append(mirrors, mirror)
		}
	}
	return mirrors
}

// setIsolation keeps the providerConfig's other fields, which a newer OS extension may read.
func setIsolation(spec *extensionsv1alpha1.OperatingSystemConfigSpec, isolation *metalv1alpha1.NetworkIsolation) error {
	ours, err := json.Marshal(metalv1alpha1.ImageProviderConfig{TypeMeta: metalv1alpha1.TypeMeta("ImageProviderConfig"), NetworkIsolation: isolation})
	if err != nil {
		return err
	}
	if spec.ProviderConfig == nil {
		spec.ProviderConfig = &runtime.RawExtension{Raw: []byte("{}")}
	}
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(spec.ProviderConfig.Raw, &fields), json.Unmarshal(ours, &fields)); err != nil {
		return fmt.Errorf("spec.providerConfig: %w", err)
	}
	spec.ProviderConfig.Raw, err = json.Marshal(fields)
	return err
}
