// Package v1alpha1 holds the provider configurations and statuses that are embedded in Gardener's resources.
//
// +kubebuilder:object:generate=true
// +groupName=metal.provider.extensions.gardener.cloud
package v1alpha1

//go:generate go tool controller-gen object paths=.
//go:generate env GOWORK=off go -C ../../../../hack/tools/crd-ref-docs tool crd-ref-docs --renderer=markdown --templates-dir=templates --max-depth=100 --log-level=WARN --source-path=../../../pkg/apis/metal/v1alpha1 --output-path=../../../docs/reference/api.md "--template-value=title=API reference"
