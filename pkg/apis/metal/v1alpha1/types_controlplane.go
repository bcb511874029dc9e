package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ControlPlaneConfig is the controlPlaneConfig of a Shoot.
//
// +kubebuilder:object:root=true
type ControlPlaneConfig struct {
	metav1.TypeMeta `json:",inline"`

	// CloudControllerManager configures metal-ccm.
	CloudControllerManager *CloudControllerManagerConfig `json:"cloudControllerManager,omitempty"`
	// CustomDefaultStorageClass overrides which StorageClass is the default.
	CustomDefaultStorageClass *CustomDefaultStorageClass `json:"customDefaultStorageClass,omitempty"`
	// CsiLvm configures the provisioner of local volumes.
	CsiLvm *CsiLvmConfig `json:"csiLvm,omitempty"`
	// NetworkAccessType is how far the shoot is cut off from the internet. Unset means baseline.
	NetworkAccessType *NetworkAccessType `json:"networkAccessType,omitempty"`
	// FeatureGates switch optional parts of the shoot.
	FeatureGates ControlPlaneFeatures `json:"featureGates,omitzero"`
}

// CloudControllerManagerConfig configures metal-ccm.
type CloudControllerManagerConfig struct {
	// FeatureGates are Kubernetes feature gates.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
	// DefaultExternalNetwork is the firewall network from which LoadBalancer Services get their IPs.
	DefaultExternalNetwork *string `json:"defaultExternalNetwork,omitempty"`
}

// CustomDefaultStorageClass names the default StorageClass.
type CustomDefaultStorageClass struct {
	// ClassName is one of the classes that the provider deploys. Any other name makes none of them the default.
	ClassName string `json:"className"`
}

// CsiLvmConfig configures the provisioner of local volumes.
type CsiLvmConfig struct {
	// DevicePattern is the glob of the disks that hold local volumes. Empty means /dev/nvme[0-1]n[0-9].
	// A node that already has local volumes keeps its disks.
	DevicePattern string `json:"devicePattern,omitempty"`
}

// NetworkAccessType is how far a shoot is cut off from the internet.
type NetworkAccessType string

const (
	// NetworkAccessBaseline lets the shoot reach the internet.
	NetworkAccessBaseline NetworkAccessType = "baseline"
	// NetworkAccessRestricted uses the partition's own DNS, NTP and registries. The shoot's owner may open more.
	NetworkAccessRestricted NetworkAccessType = "restricted"
	// NetworkAccessForbidden is like restricted, but nothing outside the partition's allowed networks can be opened.
	NetworkAccessForbidden NetworkAccessType = "forbidden"
)

// ControlPlaneFeatures switch optional parts of a shoot.
type ControlPlaneFeatures struct {
	// DisableCsiLvm leaves out the provisioner of local volumes.
	DisableCsiLvm *bool `json:"disableCsiLvm,omitempty"`
	// DisableDuros leaves out the partition's network storage, once the shoot has no volume on it.
	DisableDuros *bool `json:"disableDuros,omitempty"`
	// DurosStorageEncryption offers the partition's encrypted storage classes.
	DurosStorageEncryption *bool `json:"durosStorageEncryption,omitempty"`
	// Deprecated: MachineControllerManagerOOT has no effect. It is accepted because stored Shoots have it.
	MachineControllerManagerOOT *bool `json:"machineControllerManagerOOT,omitempty"`
	// Deprecated: ClusterAudit has no effect. It is accepted because stored Shoots have it.
	ClusterAudit *bool `json:"clusterAudit,omitempty"`
	// Deprecated: AuditToSplunk has no effect. It is accepted because stored Shoots have it.
	AuditToSplunk *bool `json:"auditToSplunk,omitempty"`
}
