package seed

import (
	"cmp"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// ConfigValues returns the chart's values for a configuration.
func ConfigValues(config *configv1alpha1.ControllerConfiguration) (string, error) {
	type policies struct {
		Enabled bool `json:"enabled"`
		*configv1alpha1.NetworkPolicies
	}
	config = cmp.Or(config.DeepCopy(), &configv1alpha1.ControllerConfiguration{})
	config.TypeMeta = metav1.TypeMeta{}
	if config.ClientConnection != nil {
		config.ClientConnection.Kubeconfig = "" // It could lead to a real seed.
	}
	values, err := json.Marshal(struct {
		*configv1alpha1.ControllerConfiguration
		Policies policies `json:"networkPolicies"`
	}{config, policies{config.NetworkPolicies != nil && config.NetworkPolicies.IngressController != nil, config.NetworkPolicies}})
	return fmt.Sprintf(`{"config": %s}`, values), err
}

// gardenletValues returns what gardenlet tells each extension's chart about the landscape.
func (s *Seed) gardenletValues() (string, error) {
	seed := s.Object()
	spec, err := json.Marshal(seed.Spec)
	return fmt.Sprintf(`gardener:
  version: %[1]q
  clusterTypes: {gardenRuntimeCluster: false, seedCluster: true, selfHostedShootCluster: false, shootCluster: false}
  garden: {clusterIdentity: sandbox}
  gardenlet: {featureGates: {}}
  seed: {name: %[2]q, clusterIdentity: %[2]q, provider: %[3]q, region: %[4]q, annotations: null, labels: null, visible: true, spec: %[5]s}
`, s.GardenerVersion, seed.Name, seed.Spec.Provider.Type, seed.Spec.Provider.Region, spec), err
}
