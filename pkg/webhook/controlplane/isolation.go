package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// isolationMutator tells the OS extension about an isolated shoot's mirrors. genericmutator has no hook for an
// OperatingSystemConfig's providerConfig.
type isolationMutator struct {
	next extensionswebhook.Mutator
	seed client.Reader
}

// Mutate implements extensionswebhook.Mutator.
func (m *isolationMutator) Mutate(ctx context.Context, object, oldObject client.Object) error {
	if err := m.next.Mutate(ctx, object, oldObject); err != nil {
		return err
	}
	osc, ok := object.(*extensionsv1alpha1.OperatingSystemConfig)
	if !ok || osc.DeletionTimestamp != nil {
		return nil
	}
	cluster, err := extensionscontroller.GetCluster(ctx, m.seed, osc.Namespace)
	if err != nil {
		return fmt.Errorf("reading the Cluster: %w", err)
	}
	// Gardener still annotates these objects then, and a mistake in the Shoot could no longer be mended.
	if cluster.Shoot == nil || cluster.Shoot.DeletionTimestamp != nil {
		return nil
	}
	partition, err := shoot.IsolationOf(cluster)
	if err != nil || partition == nil {
		return err
	}
	own, err := poolMirrors(cluster.Shoot, osc.Labels[v1beta1constants.LabelWorkerPool])
	if err != nil {
		return err
	}

	isolation := &metalv1alpha1.NetworkIsolation{
		AllowedNetworks: partition.AllowedNetworks,
		RegistryMirrors: addMirrors(partition.RegistryMirrors, own),
	}
	if old, ok := oldObject.(*extensionsv1alpha1.OperatingSystemConfig); ok && hasLegacyFiles(old) {
		isolation.DNSServers, isolation.NTPServers = partition.DNSServers, partition.NTPServers
	}
	return setIsolation(osc, isolation)
}

// hasLegacyFiles reports whether the nodes get DNS and NTP through files. Newer machines get them at allocation, but
// older ones have nothing else, and the node agent deletes a file that leaves the OperatingSystemConfig.
func hasLegacyFiles(osc *extensionsv1alpha1.OperatingSystemConfig) bool {
	paths := []string{"/etc/resolv.conf", "/etc/systemd/resolved.conf.d/dns.conf", "/etc/systemd/timesyncd.conf"}
	return slices.ContainsFunc(osc.Status.ExtensionFiles, func(file extensionsv1alpha1.File) bool { return slices.Contains(paths, file.Path) })
}

// poolMirrors reads the pool's own mirrors from the Shoot. In the OperatingSystemConfig they could not be told from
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
func setIsolation(osc *extensionsv1alpha1.OperatingSystemConfig, isolation *metalv1alpha1.NetworkIsolation) error {
	ours, err := json.Marshal(metalv1alpha1.ImageProviderConfig{TypeMeta: metalv1alpha1.TypeMeta("ImageProviderConfig"), NetworkIsolation: isolation})
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if config := osc.Spec.ProviderConfig; config != nil && len(config.Raw) > 0 {
		if err := json.Unmarshal(config.Raw, &fields); err != nil {
			return fmt.Errorf("spec.providerConfig: %w", err)
		}
	}
	if err := json.Unmarshal(ours, &fields); err != nil {
		return err
	}
	merged, err := json.Marshal(fields)
	osc.Spec.ProviderConfig = &runtime.RawExtension{Raw: merged}
	return err
}
