// Package manifests picks a Shoot and what belongs to it from users' files: as Files for a garden, or as Manifests for
// tests that go without one, and for which it fills in what a garden would.
package manifests

import (
	"encoding/json"
	"fmt"
	"net/url"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Manifests is one shoot with all that it needs. No pointer is nil after Load.
type Manifests struct {
	CloudProfile *gardencorev1beta1.CloudProfile
	Shoot        *gardencorev1beta1.Shoot
	// Secret holds the credentials for metal-api in its Data, also if they come from an InternalSecret.
	Secret                  *corev1.Secret
	ControllerConfiguration *configv1alpha1.ControllerConfiguration
	// Resources are Secrets and ConfigMaps for the Shoot's spec.resources and its audit policy.
	Resources []client.Object
}

// DeepCopy returns a copy that shares nothing with m.
func (m *Manifests) DeepCopy() *Manifests {
	var resources []client.Object
	for _, resource := range m.Resources {
		resources = append(resources, resource.DeepCopyObject().(client.Object))
	}
	return &Manifests{
		Resources:               resources,
		CloudProfile:            m.CloudProfile.DeepCopy(),
		Shoot:                   m.Shoot.DeepCopy(),
		Secret:                  m.Secret.DeepCopy(),
		ControllerConfiguration: m.ControllerConfiguration.DeepCopy(),
	}
}

// CloudProfileConfig decodes the CloudProfile's providerConfig.
func (m *Manifests) CloudProfileConfig() (*metalv1alpha1.CloudProfileConfig, error) {
	config := &metalv1alpha1.CloudProfileConfig{}
	return config, decode(m.CloudProfile.Spec.ProviderConfig, config, "the CloudProfile's spec.providerConfig")
}

// InfrastructureConfig decodes the Shoot's infrastructureConfig.
func (m *Manifests) InfrastructureConfig() (*metalv1alpha1.InfrastructureConfig, error) {
	config := &metalv1alpha1.InfrastructureConfig{}
	return config, decode(m.Shoot.Spec.Provider.InfrastructureConfig, config, "the Shoot's spec.provider.infrastructureConfig")
}

// EditCloudProfileConfig changes the CloudProfile's providerConfig.
func (m *Manifests) EditCloudProfileConfig(edit func(*metalv1alpha1.CloudProfileConfig)) error {
	config, err := m.CloudProfileConfig()
	if err != nil {
		return err
	}
	edit(config)
	return encode(config, &m.CloudProfile.Spec.ProviderConfig)
}

// EditInfrastructureConfig changes the Shoot's infrastructureConfig.
func (m *Manifests) EditInfrastructureConfig(edit func(*metalv1alpha1.InfrastructureConfig)) error {
	config, err := m.InfrastructureConfig()
	if err != nil {
		return err
	}
	edit(config)
	return encode(config, &m.Shoot.Spec.Provider.InfrastructureConfig)
}

// EditControlPlaneConfig changes the Shoot's controlPlaneConfig, and adds one if there is none.
func (m *Manifests) EditControlPlaneConfig(edit func(*metalv1alpha1.ControlPlaneConfig)) error {
	config := &metalv1alpha1.ControlPlaneConfig{TypeMeta: metalv1alpha1.TypeMeta("ControlPlaneConfig")}
	if err := decode(m.Shoot.Spec.Provider.ControlPlaneConfig, config, "the Shoot's spec.provider.controlPlaneConfig"); err != nil {
		return err
	}
	edit(config)
	return encode(config, &m.Shoot.Spec.Provider.ControlPlaneConfig)
}

// Redirect replaces every address of a metal-api with the given endpoint, so that no real one is ever contacted. An
// address with the same host and port stays, which lets a test try a wrong base path.
func (m *Manifests) Redirect(endpoint string) error {
	target, err := url.Parse(endpoint)
	if err != nil {
		return err
	}
	return m.EditCloudProfileConfig(func(config *metalv1alpha1.CloudProfileConfig) {
		for name, controlPlane := range config.MetalControlPlanes {
			if parsed, err := url.Parse(controlPlane.Endpoint); err != nil || parsed.Host != target.Host {
				controlPlane.Endpoint = endpoint
				config.MetalControlPlanes[name] = controlPlane
			}
		}
	})
}

func decode(raw *runtime.RawExtension, into runtime.Object, field string) error {
	if raw == nil {
		return nil
	}
	content, err := raw.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(content, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

func encode(config runtime.Object, into **runtime.RawExtension) error {
	raw, err := json.Marshal(config)
	if err == nil {
		*into = &runtime.RawExtension{Raw: raw}
	}
	return err
}
