package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
)

const resourceManagerConfigKey = "config.yaml"

// resourceManagerMutator lets the shoot's resource manager see the namespaces into which we deploy.
type resourceManagerMutator struct{}

// Mutate acts on creation only. The ConfigMap is immutable, so a later change would make every update of it fail.
func (resourceManagerMutator) Mutate(_ context.Context, object, oldObject client.Object) error {
	configMap, ok := object.(*corev1.ConfigMap)
	if !ok || oldObject != nil || !strings.HasPrefix(configMap.Name, v1beta1constants.DeploymentNameGardenerResourceManager+"-") {
		return nil
	}
	text, ok := configMap.Data[resourceManagerConfigKey]
	if !ok {
		return nil
	}
	text, err := addTargetNamespaces(text)
	if err != nil {
		return fmt.Errorf("data[%s]: %w", resourceManagerConfigKey, err)
	}
	configMap.Data[resourceManagerConfigKey] = text
	return nil
}

// addTargetNamespaces works without Gardener's type, which would drop the fields of a newer Gardener.
func addTargetNamespaces(text string) (string, error) {
	var config unstructured.Unstructured
	if err := utilyaml.Unmarshal([]byte(text), &config.Object); err != nil {
		return "", err
	}
	path := []string{"targetClientConnection", "namespaces"}
	// No list means that all namespaces are visible already.
	if value, _, err := unstructured.NestedFieldNoCopy(config.Object, path...); err != nil || value == nil {
		return text, err
	}
	namespaces, _, err := unstructured.NestedStringSlice(config.Object, path...)
	if err != nil || len(namespaces) == 0 {
		return text, err
	}

	missing := slices.DeleteFunc([]string{firewallv2.FirewallShootNamespace, metallb.Namespace, csilvm.Namespace, legacyAuditNamespace}, func(namespace string) bool {
		return slices.Contains(namespaces, namespace)
	})
	if len(missing) == 0 {
		return text, nil
	}
	if err := unstructured.SetNestedStringSlice(config.Object, append(namespaces, missing...), path...); err != nil {
		return "", err
	}
	encoded, err := yaml.Marshal(config.Object)
	return string(encoded), err
}
