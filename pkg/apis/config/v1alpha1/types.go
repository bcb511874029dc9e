package v1alpha1

import (
	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	componentbaseconfigv1alpha1 "k8s.io/component-base/config/v1alpha1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// ControllerConfiguration is the file that --config-file names. An unknown field or a bad value stops the start of the
// provider. A change reaches a shoot with its next reconcile, and rolls no node and no firewall.
//
// +kubebuilder:object:root=true
type ControllerConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	// ClientConnection tunes the connection to the seed's API server. The default is 100 requests a second for each
	// kind, with bursts of 130.
	ClientConnection *componentbaseconfigv1alpha1.ClientConnectionConfiguration `json:"clientConnection,omitempty"`
	// HealthCheckConfig tunes the health checks. Its syncPeriod, 30s by default, says how often they run, and its
	// shootRESTOptions tune their connection to the shoots.
	HealthCheckConfig *extensionsconfigv1alpha1.HealthCheckConfig `json:"healthCheckConfig,omitempty"`
	// MachineImages map the name and version of a CloudProfile's image to its ID in metal-api. Without an entry, a pool
	// keeps the ID in its Worker's status, or else uses the name and the version, joined by a hyphen. A change reaches
	// only later nodes.
	MachineImages []metalv1alpha1.MachineImage `json:"machineImages,omitempty"`
	// FirewallInternalPrefixes are the CIDRs whose traffic firewalls account as internal. Running firewalls follow a
	// change.
	FirewallInternalPrefixes []string `json:"firewallInternalPrefixes,omitempty"`
	// ETCD configures the etcds of all shoots on a metal seed.
	ETCD ETCD `json:"etcd,omitzero"`
	// Storage configures network storage for shoots.
	Storage StorageConfiguration `json:"storage,omitzero"`
	// ImagePullPolicy is Always, IfNotPresent or Never, for the pods that the extension deploys. A change restarts them.
	// An empty or unknown value means IfNotPresent, but the chart and validate refuse an unknown one. The policy does
	// not reach the CSI driver of Duros. It reaches csi-lvm's helper pods only in a shoot without the pull secret.
	ImagePullPolicy string `json:"imagePullPolicy,omitempty"`
	// ImagePullSecret applies to the pods that the extension deploys in the seed. The chart also pulls the provider's
	// own image with it. Adding or removing it restarts those pods.
	ImagePullSecret *ImagePullSecret `json:"imagePullSecret,omitempty"`
	// NetworkPolicies open further paths for the shoots' control planes.
	NetworkPolicies *NetworkPolicies `json:"networkPolicies,omitempty"`
	// Bastion configures the SSH jump hosts.
	Bastion Bastion `json:"bastion,omitzero"`
	// Audit configures the audit forwarders.
	Audit Audit `json:"audit,omitzero"`
	// WipeProtection holds back workers that have local volumes.
	WipeProtection WipeProtection `json:"wipeProtection,omitzero"`
	// FirewallMetrics configures the pod that passes the firewalls' metrics to a shoot's Prometheus.
	FirewallMetrics FirewallMetrics `json:"firewallMetrics,omitzero"`
}

// FirewallMetrics configures the pod that passes the firewalls' metrics to a shoot's Prometheus.
type FirewallMetrics struct {
	// Enabled is true by default. Turn it off if the shoots' nodes cannot pull the provider's image.
	Enabled *bool `json:"enabled,omitempty"`
}

// IsEnabled applies the default.
func (m FirewallMetrics) IsEnabled() bool {
	return m.Enabled == nil || *m.Enabled
}

// WipeProtection holds back workers that have local volumes, until their owner consents.
type WipeProtection struct {
	// Enabled is true by default. Turning it off wipes the held nodes at once. Turning it on reaches a shoot with its
	// next reconcile. Set it through the chart, which also holds the admission policy that guards the nodes.
	Enabled *bool `json:"enabled,omitempty"`
}

// IsEnabled applies the default.
func (p WipeProtection) IsEnabled() bool {
	return p.Enabled == nil || *p.Enabled
}

// Audit configures the audit forwarders.
type Audit struct {
	// AllowedEgressCIDRs are the private networks to which audit forwarders may connect. By default they reach only
	// public addresses. Any shoot's owner can then post to any HTTPS endpoint in these networks.
	AllowedEgressCIDRs []string `json:"allowedEgressCIDRs,omitempty"`
}

// Bastion configures the SSH jump hosts.
type Bastion struct {
	// DNS gives them names.
	DNS BastionDNS `json:"dns,omitzero"`
}

// BastionDNS gives the jump hosts names.
type BastionDNS struct {
	// Enabled publishes a name under the shoot's domain for each jump host. It is false by default. A change reaches
	// only later Bastions.
	Enabled bool `json:"enabled,omitempty"`
}

// ETCD configures the etcds of shoots.
type ETCD struct {
	// Storage is the volume of new etcds. Existing etcds keep theirs.
	Storage ETCDStorage `json:"storage,omitzero"`
	// Backup is the backup rhythm of etcd-main. A change restarts it.
	Backup ETCDBackup `json:"backup,omitzero"`
	// IsEvictionAllowed lets csi-driver-lvm delete the local volume of an evicted etcd pod, and lifts etcd-druid's
	// protection for that. It is false by default. A change restarts the etcds.
	IsEvictionAllowed bool `json:"isEvictionAllowed,omitempty"`
}

// ETCDStorage is the volume of an etcd.
type ETCDStorage struct {
	// ClassName is the StorageClass of etcd-main. The default is Gardener's.
	ClassName *string `json:"className,omitempty"`
	// EventsClassName is the StorageClass of etcd-events. The default is Gardener's. Each etcd-events that got this
	// class must be deleted before a return to metal-stack's own extension.
	EventsClassName string `json:"eventsClassName,omitempty"`
	// Capacity is the size for etcd-main, 16Gi by default. A new etcd-events always gets 16Gi.
	Capacity *resource.Quantity `json:"capacity,omitempty"`
}

// ETCDBackup is the backup rhythm of an etcd.
type ETCDBackup struct {
	// Schedule is the cron expression for full snapshots. The default is Gardener's.
	Schedule *string `json:"schedule,omitempty"`
	// DeltaSnapshotPeriod is the time between incremental snapshots, such as 5m. The default is Gardener's.
	DeltaSnapshotPeriod *string `json:"deltaSnapshotPeriod,omitempty"`
}

// StorageConfiguration configures network storage for shoots.
type StorageConfiguration struct {
	// Duros is the Lightbits storage of the partitions.
	Duros DurosConfiguration `json:"duros,omitzero"`
}

// DurosConfiguration configures the Lightbits storage of the partitions.
type DurosConfiguration struct {
	// Enabled offers the storage to shoots whose firewall is attached to a network of their partition with the label
	// network.metal-stack.io/partition-storage. It is false by default. Turning it off removes duros-controller, and
	// leaves its CSI driver in the shoot with a token that expires within 8 days. Keep it on for shoots with the
	// extension duros too, because it opens their firewalls to the storage.
	Enabled bool `json:"enabled,omitempty"`
	// PartitionConfig holds each partition's storage system, by partition ID. A change of its addresses or credentials
	// restarts duros-controller.
	PartitionConfig map[string]DurosPartitionConfiguration `json:"partitionConfig,omitempty"`
}

// DurosPartitionConfiguration is one partition's storage system.
type DurosPartitionConfiguration struct {
	// Endpoints are the "host:port" pairs at which nodes reach the storage. At least one is required.
	Endpoints []string `json:"endpoints,omitempty"`
	// APIEndpoint is the "host:port" at which the seed reaches the storage's API. It is required.
	APIEndpoint string `json:"apiEndpoint,omitempty"`
	// AdminKey is the RSA key, in PEM, that signs the projects' tokens. It is required.
	AdminKey string `json:"adminKey,omitempty"`
	// AdminToken authenticates at the storage's API. It is required.
	AdminToken string `json:"adminToken,omitempty"`
	// APICA verifies the storage's API. It is ignored unless apiCert and apiKey are given too, and so are they without
	// it.
	APICA string `json:"apiCA,omitempty"`
	// APICert is the client certificate for the storage's API.
	APICert string `json:"apiCert,omitempty"`
	// APIKey is the key of the client certificate.
	APIKey string `json:"apiKey,omitempty"`
	// StorageClasses are the classes that shoots get. A shoot that may use none of them gets no Duros. A class that is
	// removed here stays in the shoots.
	StorageClasses []DurosStorageClass `json:"storageClasses,omitempty"`
}

// DurosStorageClass is a StorageClass on Lightbits storage.
type DurosStorageClass struct {
	// Name is the StorageClass's name.
	Name string `json:"name"`
	// ReplicaCount is how many copies of a volume exist. It must be at least 1.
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
	// InShoots also gives the credentials to the pods in the shoots, jump hosts included. Every shoot's owner can then
	// read them. It is false by default, and a change restarts those pods. The CSI driver of Duros does not get the
	// credentials. Neither do csi-lvm's helper pods, which use the image that is already on the node; a kubelet that
	// checks credentials for such images refuses them a private one.
	InShoots bool `json:"inShoots,omitempty"`
}

// NetworkPolicies open further paths for the shoots' control planes.
type NetworkPolicies struct {
	// IngressController lets control planes reach the seed's ingress controller on any port. It is needed where
	// metal-api is served through that ingress. It covers only the pods that may reach private networks, and so no audit
	// forwarder.
	IngressController *IngressController `json:"ingressController,omitempty"`
}

// IngressController selects the pods of the seed's ingress controller.
type IngressController struct {
	// Namespace is where the pods run.
	Namespace string `json:"namespace"`
	// PodSelector holds labels of the pods.
	PodSelector map[string]string `json:"podSelector,omitempty"`
}
