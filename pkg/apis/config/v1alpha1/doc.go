// Package v1alpha1 holds the extension's configuration file.
//
// +kubebuilder:object:generate=true
// +groupName=metal.provider.extensions.config.gardener.cloud
package v1alpha1

//go:generate go tool controller-gen object paths=.
