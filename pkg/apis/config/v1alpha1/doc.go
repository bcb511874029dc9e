// Package v1alpha1 holds the extension's configuration file.
//
// +kubebuilder:object:generate=true
// +groupName=metal.provider.extensions.config.gardener.cloud
package v1alpha1

//go:generate go tool controller-gen object paths=.
//go:generate env GOWORK=off go -C ../../../../hack/tools/crd-ref-docs tool crd-ref-docs --renderer=markdown --templates-dir=templates --max-depth=100 --log-level=WARN --source-path=../../../pkg/apis/config/v1alpha1 --output-path=../../../docs/reference/configuration.md "--template-value=title=The configuration file"
