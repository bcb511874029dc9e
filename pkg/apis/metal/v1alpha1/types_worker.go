package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkerConfig is the providerConfig of a worker pool.
//
// +kubebuilder:object:root=true
type WorkerConfig struct {
	metav1.TypeMeta `json:",inline"`

	// FilesystemLayout is the ID of a disk layout in metal-api. Without it, metal-api chooses one by size and image.
	// Setting, changing or removing it replaces the pool's machines. In an in-place pool it cannot be changed once the
	// shoot's creation has succeeded.
	FilesystemLayout string `json:"filesystemLayout,omitempty"`
	// Placement says which servers are spread over racks: `Cluster` or `Pool`. The default is `Cluster`. With `Pool`, the
	// nodes get the label `metal.provider.extensions.gardener.cloud/pool=<shoot's UID>.<pool>`, and their servers the same
	// tag. A change moves no server, and affects later nodes only.
	Placement Placement `json:"placement,omitempty"`
	// NodeTemplate describes the pool's nodes to cluster-autoscaler while the pool has none. A change replaces nothing.
	NodeTemplate *NodeTemplate `json:"nodeTemplate,omitempty"`
	// PowerCycleAfter is how long a node must be unready before its server is power-cycled. Without it, none is. It must
	// be at least `5m`, and more than 15 minutes below the pool's `machineHealthTimeout`. A second cycle follows after the
	// same time, but no sooner than after 15 minutes. After two cycles, the node must be ready for an hour before it gets
	// another. A node that is cordoned, or whose Machine has failed or is preserved, is cycled only on request. A change
	// applies to the running nodes, and replaces nothing.
	PowerCycleAfter *metav1.Duration `json:"powerCycleAfter,omitempty"`
}

// Placement names the group of servers that is spread over a partition's racks.
type Placement string

const (
	// PlacementCluster spreads the shoot's servers of one size, whatever their pools.
	PlacementCluster Placement = "Cluster"
	// PlacementPool spreads the pool's own servers.
	PlacementPool Placement = "Pool"
)

// NodeTemplate adds to what the CloudProfile says about a pool's machine type.
type NodeTemplate struct {
	// Capacity holds the extended resources of one node, such as `example.com/fpga`, in whole amounts. A device plugin
	// must still report them on the real node.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
}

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
