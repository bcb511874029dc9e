package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkerStatus is the providerStatus of a Worker.
//
// +kubebuilder:object:root=true
type WorkerStatus struct {
	metav1.TypeMeta `json:",inline"`

	// MachineImages are the images in use, so that a pool keeps its image when the operator drops the mapping.
	MachineImages []MachineImage `json:"machineImages,omitempty"`
}

// MachineImage maps an image of the CloudProfile to one of metal-api.
type MachineImage struct {
	// Name is the image's name in the CloudProfile.
	Name string `json:"name"`
	// Version is the image's version in the CloudProfile.
	Version string `json:"version"`
	// Image is the image's ID in metal-api.
	Image string `json:"image"`
}

// ImageProviderConfig is the providerConfig of an OperatingSystemConfig, which os-metal-extension reads.
//
// +kubebuilder:object:root=true
type ImageProviderConfig struct {
	metav1.TypeMeta `json:",inline"`

	// NetworkIsolation is set for restricted and forbidden shoots.
	NetworkIsolation *NetworkIsolation `json:"networkIsolation,omitempty"`
}
