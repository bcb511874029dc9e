// Package v1alpha1 holds the provider configurations and statuses that are embedded in Gardener's resources.
//
// +kubebuilder:object:generate=true
// +groupName=metal.provider.extensions.gardener.cloud
package v1alpha1

//go:generate go tool controller-gen object paths=.
