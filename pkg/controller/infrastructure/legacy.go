package infrastructure

import "k8s.io/apimachinery/pkg/runtime"

// emptyProviderStatus returns the status.providerStatus that metal-stack's extension writes. We never read it. Remove it
// once a shoot no longer has to be able to return to that extension.
func emptyProviderStatus() *runtime.RawExtension {
	return &runtime.RawExtension{Raw: []byte(`{"kind":"InfrastructureStatus","apiVersion":"metal.provider.extensions.gardener.cloud/v1alpha1","firewall":{"machineID":""}}`)}
}
