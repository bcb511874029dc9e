// Package v1 holds the resource that duros-controller reconciles.
//
// +kubebuilder:object:generate=true
// +groupName=storage.metal-stack.io
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool controller-gen object paths=.

// GroupName is the API group of Duros.
const GroupName = "storage.metal-stack.io"

// CSIDriver provisions the volumes of the classes.
const CSIDriver = "csi.lightbitslabs.com"

// StateRunning is the state of a healthy object in the shoot.
const StateRunning = "Running"

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: GroupName, Version: "v1"}
	scheme.AddKnownTypes(version, &Duros{}, &DurosList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// Duros asks for a shoot's Lightbits storage.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=duros
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="ProjectID",type=string,JSONPath=`.spec.metalProjectID`
// +kubebuilder:printcolumn:name="StorageClasses",type=string,JSONPath=`.spec.storageClasses`
type Duros struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec    `json:"spec,omitempty"`
	Status *Status `json:"status,omitempty"`
}

// DurosList is a list of Duros.
//
// +kubebuilder:object:root=true
type DurosList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Duros `json:"items"`
}

// Spec names the project that owns the volumes, and the classes to create in the shoot.
type Spec struct {
	MetalProjectID string         `json:"metalProjectID,omitempty"`
	StorageClasses []StorageClass `json:"storageClasses,omitempty"`
}

// StorageClass is a class to create in the shoot.
type StorageClass struct {
	Name        string `json:"name"`
	Replicas    int    `json:"replicas"`
	Compression bool   `json:"compression"`
	Default     bool   `json:"default"`
	Encryption  bool   `json:"encryption,omitempty"`
}

// Status is duros-controller's report.
type Status struct {
	ReconcileStatus         ReconcileStatus `json:"reconcileStatus"`
	ManagedResourceStatuses []ObjectStatus  `json:"managedResourceStatuses"`
}

// ReconcileStatus is the outcome of the latest pass.
type ReconcileStatus struct {
	LastReconcile *metav1.Time `json:"lastReconcile,omitempty"`
	Error         *string      `json:"error,omitempty"`
}

// ObjectStatus is the state of one of the controller's objects in the shoot.
type ObjectStatus struct {
	Name           string      `json:"name"`
	Group          string      `json:"group"`
	State          string      `json:"state"`
	Description    string      `json:"description"`
	LastUpdateTime metav1.Time `json:"lastUpdateTime"`
}
