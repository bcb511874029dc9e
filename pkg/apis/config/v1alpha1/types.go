package v1alpha1

import (
	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	componentbaseconfigv1alpha1 "k8s.io/component-base/config/v1alpha1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// ControllerConfiguration is the file that --config-file names.
//
// +kubebuilder:object:root=true
type ControllerConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	// ClientConnection tunes the connection to the seed's API server.
	ClientConnection *componentbaseconfigv1alpha1.ClientConnectionConfiguration `json:"clientConnection,omitempty"`
	// HealthCheckConfig tunes the health checks.
	HealthCheckConfig *extensionsconfigv1alpha1.HealthCheckConfig `json:"healthCheckConfig,omitempty"`
	// MachineImages map images of the CloudProfile to metal-api. An image with the ID "<name>-<version>" needs no entry.
	MachineImages []metalv1alpha1.MachineImage `json:"machineImages,omitempty"`
	// FirewallInternalPrefixes are the CIDRs whose traffic firewalls account as internal.
	FirewallInternalPrefixes []string `json:"firewallInternalPrefixes,omitempty"`
	// ETCD configures the etcds of all shoots on a metal seed.
	ETCD ETCD `json:"etcd,omitzero"`
	// Storage configures network storage for shoots.
	Storage StorageConfiguration `json:"storage,omitzero"`
	// ImagePullPolicy applies to the pods that the extension deploys. An empty or unknown value means IfNotPresent.
	ImagePullPolicy string `json:"imagePullPolicy,omitempty"`
	// ImagePullSecret applies to the pods that the extension deploys in the seed.
	ImagePullSecret *ImagePullSecret `json:"imagePullSecret,omitempty"`
	// NetworkPolicies open further paths for the shoots' control planes.
	NetworkPolicies *NetworkPolicies `json:"networkPolicies,omitempty"`
	// Bastion configures the SSH jump hosts.
	Bastion Bastion `json:"bastion,omitzero"`
	// Audit configures the audit forwarders.
	Audit Audit `json:"audit,omitzero"`
	// WipeProtection holds back workers that have local volumes.
	WipeProtection WipeProtection `json:"wipeProtection,omitzero"`
}

// WipeProtection holds back workers that have local volumes, until their owner consents.
type WipeProtection struct {
	// Enabled is true by default.
	Enabled *bool `json:"enabled,omitempty"`
}

// IsEnabled applies the default.
func (p WipeProtection) IsEnabled() bool {
	return p.Enabled == nil || *p.Enabled
}

// Audit configures the audit forwarders.
type Audit struct {
	// AllowedEgressCIDRs are the networks, beside the public ones, to which any shoot may send its events.
	AllowedEgressCIDRs []string `json:"allowedEgressCIDRs,omitempty"`
}

// Bastion configures the SSH jump hosts.
type Bastion struct {
	// DNS gives them names.
	DNS BastionDNS `json:"dns,omitzero"`
}

// BastionDNS gives the jump hosts names.
type BastionDNS struct {
	// Enabled publishes a name under the shoot's domain for each jump host.
	Enabled bool `json:"enabled,omitempty"`
}

// ETCD configures the etcds of shoots.
type ETCD struct {
	// Storage is the volume of new etcds.
	Storage ETCDStorage `json:"storage,omitzero"`
	// Backup is the backup rhythm of main etcds.
	Backup ETCDBackup `json:"backup,omitzero"`
	// IsEvictionAllowed lets csi-driver-lvm delete the local volume of an evicted etcd pod.
	IsEvictionAllowed bool `json:"isEvictionAllowed,omitempty"`
}

// ETCDStorage is the volume of an etcd.
type ETCDStorage struct {
	// ClassName is the StorageClass of etcd-main.
	ClassName *string `json:"className,omitempty"`
	// EventsClassName is the StorageClass of etcd-events.
	EventsClassName string `json:"eventsClassName,omitempty"`
	// Capacity is the size for etcd-main.
	Capacity *resource.Quantity `json:"capacity,omitempty"`
}

// ETCDBackup is the backup rhythm of an etcd.
type ETCDBackup struct {
	// Schedule is the cron expression for full snapshots.
	Schedule *string `json:"schedule,omitempty"`
	// DeltaSnapshotPeriod is the time between incremental snapshots, as a Go duration.
	DeltaSnapshotPeriod *string `json:"deltaSnapshotPeriod,omitempty"`
}

// StorageConfiguration configures network storage for shoots.
type StorageConfiguration struct {
	// Duros is the Lightbits storage of the partitions.
	Duros DurosConfiguration `json:"duros,omitzero"`
}

// DurosConfiguration configures the Lightbits storage of the partitions.
type DurosConfiguration struct {
	// Enabled offers the storage to shoots whose firewall is attached to a storage network.
	Enabled bool `json:"enabled,omitempty"`
	// PartitionConfig holds each partition's storage system, by partition ID.
	PartitionConfig map[string]DurosPartitionConfiguration `json:"partitionConfig,omitempty"`
}

// DurosPartitionConfiguration is one partition's storage system.
type DurosPartitionConfiguration struct {
	// Endpoints are the "host:port" pairs at which nodes reach the storage.
	Endpoints []string `json:"endpoints,omitempty"`
	// APIEndpoint is the "host:port" at which the seed reaches the storage's API.
	APIEndpoint string `json:"apiEndpoint,omitempty"`
	// AdminKey is the RSA key, in PEM, that signs the projects' tokens.
	AdminKey string `json:"adminKey,omitempty"`
	// AdminToken authenticates at the storage's API.
	AdminToken string `json:"adminToken,omitempty"`
	// APICA verifies the storage's API. It takes effect only with APICert and APIKey.
	APICA string `json:"apiCA,omitempty"`
	// APICert is the client certificate for the storage's API.
	APICert string `json:"apiCert,omitempty"`
	// APIKey is the key of APICert.
	APIKey string `json:"apiKey,omitempty"`
	// StorageClasses are the classes that shoots get.
	StorageClasses []DurosStorageClass `json:"storageClasses,omitempty"`
}

// DurosStorageClass is a StorageClass on Lightbits storage.
type DurosStorageClass struct {
	// Name is the StorageClass's name.
	Name string `json:"name"`
	// ReplicaCount is how many copies of a volume exist.
	ReplicaCount int `json:"replicaCount"`
	// Compression compresses the volumes.
	Compression bool `json:"compression,omitempty"`
	// Encryption encrypts the volumes. Shoots get such a class only on request.
	Encryption bool `json:"encryption,omitempty"`
}

// ImagePullSecret holds registry credentials.
type ImagePullSecret struct {
	// EncodedDockerConfigJSON is a Docker config.json in base64.
	EncodedDockerConfigJSON string `json:"encodedDockerConfigJSON,omitempty"`
	// InShoots also gives the credentials to the pods in the shoots, where every shoot's owner can read them.
	InShoots bool `json:"inShoots,omitempty"`
}

// NetworkPolicies open further paths for the shoots' control planes.
type NetworkPolicies struct {
	// IngressController is needed where metal-api is served through the seed's own ingress.
	IngressController *IngressController `json:"ingressController,omitempty"`
}

// IngressController selects the pods of the seed's ingress controller.
type IngressController struct {
	// Namespace is where the pods run.
	Namespace string `json:"namespace"`
	// PodSelector holds labels of the pods.
	PodSelector map[string]string `json:"podSelector,omitempty"`
}
