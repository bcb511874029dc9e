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
