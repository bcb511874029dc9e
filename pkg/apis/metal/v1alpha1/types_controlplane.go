package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ControlPlaneConfig is the controlPlaneConfig of a Shoot. No edit of it replaces a server.
//
// +kubebuilder:object:root=true
type ControlPlaneConfig struct {
	metav1.TypeMeta `json:",inline"`

	// CloudControllerManager configures metal-ccm.
	CloudControllerManager *CloudControllerManagerConfig `json:"cloudControllerManager,omitempty"`
	// CustomDefaultStorageClass chooses the default StorageClass. Without it, the default is `csi-lvm`. If that is
	// disabled, it is the unencrypted Duros class with the most replicas, or an encrypted one if there is no other.
	// Classes that you mark as the default yourself are left alone.
	CustomDefaultStorageClass *CustomDefaultStorageClass `json:"customDefaultStorageClass,omitempty"`
	// CsiLvm configures the provisioner of local volumes.
	CsiLvm *CsiLvmConfig `json:"csiLvm,omitempty"`
	// NetworkAccessType is how far the shoot is cut off from the internet: `baseline`, `restricted` or `forbidden`. The
	// default is `baseline`. It cannot be changed, because nodes keep the DNS and NTP servers that they were allocated
	// with.
	NetworkAccessType *NetworkAccessType `json:"networkAccessType,omitempty"`
	// FeatureGates switch optional parts of the shoot.
	FeatureGates ControlPlaneFeatures `json:"featureGates,omitzero"`
}

// CloudControllerManagerConfig configures metal-ccm.
type CloudControllerManagerConfig struct {
	// FeatureGates are Kubernetes feature gates for metal-ccm.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
	// DefaultExternalNetwork is the firewall network from which LoadBalancer Services get their IPs. A forbidden shoot has
	// no default. Any other takes the firewall's external network with the label
	// `network.metal-stack.io/default-external`. Of several, it takes the one that also has the label
	// `network.metal-stack.io/default`, or else the first. If no external network has the former label, it takes the
	// firewall's first private network that does.
	DefaultExternalNetwork *string `json:"defaultExternalNetwork,omitempty"`
}

// CustomDefaultStorageClass names the default StorageClass.
type CustomDefaultStorageClass struct {
	// ClassName is one of the classes that the provider deploys. With an empty name none of them is the default, so that
	// you can mark your own. Any other name has the same effect, and causes the warning event
	// `UnknownDefaultStorageClass`.
	ClassName string `json:"className"`
}

// CsiLvmConfig configures the provisioner of local volumes.
type CsiLvmConfig struct {
	// DevicePattern is the glob of the disks that hold local volumes. The default is `/dev/nvme[0-1]n[0-9]`. A node that
	// already has local volumes keeps its disks.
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
	// DisableCsiLvm leaves out the provisioner of local volumes. Its class is removed at once. Its pods stay in
	// `kube-system` until its last PersistentVolume is deleted, so that the volumes survive a reboot.
	DisableCsiLvm *bool `json:"disableCsiLvm,omitempty"`
	// DisableDuros leaves out the partition's network storage. No Duros class is the default any more. While the shoot has
	// a Duros volume or snapshot, everything else stays, and the ControlPlane gets the event `DurosVolumesRemain`. The
	// next reconcile after that removes duros-controller, its classes, its CSI driver and the policy `allow-to-storage`.
	// If the shoot has the extension `duros`, that takes over at once, and the provider removes only its own
	// duros-controller.
	DisableDuros *bool `json:"disableDuros,omitempty"`
	// DurosStorageEncryption adds the partition's encrypted storage classes. They need the Secret `storage-encryption-key`
	// in each claim's namespace.
	DurosStorageEncryption *bool `json:"durosStorageEncryption,omitempty"`
	// Deprecated: MachineControllerManagerOOT has no effect. It is accepted because stored Shoots have it.
	MachineControllerManagerOOT *bool `json:"machineControllerManagerOOT,omitempty"`
	// Deprecated: ClusterAudit has no effect. It is accepted because stored Shoots have it.
	ClusterAudit *bool `json:"clusterAudit,omitempty"`
	// Deprecated: AuditToSplunk has no effect. It is accepted because stored Shoots have it.
	AuditToSplunk *bool `json:"auditToSplunk,omitempty"`
}
