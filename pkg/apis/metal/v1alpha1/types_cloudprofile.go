package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CloudProfileConfig is the providerConfig of a CloudProfile.
//
// +kubebuilder:object:root=true
type CloudProfileConfig struct {
	metav1.TypeMeta `json:",inline"`

	// MetalControlPlanes are the metal-stack installations, by a name of the operator's choice.
	MetalControlPlanes map[string]MetalControlPlane `json:"metalControlPlanes"`
	// UpdatableImages are the names of machine images whose nodes report their full version, and whose operating system
	// extension can update them. In-place pools may have any version of these.
	UpdatableImages []string `json:"updatableImages,omitempty"`
}

// MetalControlPlane is one metal-stack installation.
type MetalControlPlane struct {
	// Endpoint is the URL of metal-api, with its base path.
	Endpoint string `json:"endpoint"`
	// Partitions are the partitions that shoots may use, by ID.
	Partitions map[string]Partition `json:"partitions"`
	// FirewallImages are the image IDs that firewalls may use.
	FirewallImages []string `json:"firewallImages,omitempty"`
	// FirewallControllerVersions are the releases of firewall-controller on offer.
	FirewallControllerVersions []FirewallControllerVersion `json:"firewallControllerVersions,omitempty"`
	// NftablesExporter is the exporter that firewalls run. Without it they keep the one in their image.
	NftablesExporter NftablesExporter `json:"nftablesExporter,omitzero"`
}

// FirewallControllerVersion is one release of firewall-controller.
type FirewallControllerVersion struct {
	// Version is the name by which shoots select the release.
	Version string `json:"version"`
	// URL is where the firewall downloads the binary. Its checksum is at the same URL plus ".sha256".
	URL string `json:"url"`
	// Classification decides whether the version "auto" may select the release.
	Classification *VersionClassification `json:"classification,omitempty"`
}

// VersionClassification is a release's lifecycle stage.
type VersionClassification string

// The lifecycle stages.
const (
	ClassificationPreview    VersionClassification = "preview"
	ClassificationSupported  VersionClassification = "supported"
	ClassificationDeprecated VersionClassification = "deprecated"
)

// NftablesExporter is one release of nftables-exporter.
type NftablesExporter struct {
	// Version is the release's name.
	Version string `json:"version"`
	// URL is where the firewall downloads the binary.
	URL string `json:"url"`
}

// Partition is what a partition offers to shoots.
type Partition struct {
	// FirewallTypes are the machine sizes that firewalls may use.
	FirewallTypes []string `json:"firewallTypes,omitempty"`
	// NetworkIsolation is required for restricted and forbidden shoots.
	NetworkIsolation *NetworkIsolation `json:"networkIsolation,omitempty"`
}

// NetworkIsolation holds the services that stand in for the internet in restricted and forbidden shoots.
type NetworkIsolation struct {
	// AllowedNetworks bound the traffic of forbidden shoots.
	AllowedNetworks AllowedNetworks `json:"allowedNetworks"`
	// DNSServers are up to three IP addresses.
	DNSServers []string `json:"dnsServers,omitempty"`
	// NTPServers are up to five IP addresses.
	NTPServers []string `json:"ntpServers,omitempty"`
	// RegistryMirrors serve the container images.
	RegistryMirrors []RegistryMirror `json:"registryMirrors,omitempty"`
}

// AllowedNetworks are the CIDRs to which a firewall's rules may refer.
type AllowedNetworks struct {
	// Ingress bounds where traffic may come from.
	Ingress []string `json:"ingress,omitempty"`
	// Egress bounds where traffic may go.
	Egress []string `json:"egress,omitempty"`
}

// RegistryMirror is a container registry that answers in place of others.
type RegistryMirror struct {
	// Name describes the mirror.
	Name string `json:"name,omitempty"`
	// Endpoint is the URL from which nodes pull.
	Endpoint string `json:"endpoint,omitempty"`
	// IP is the address that the firewall opens.
	IP string `json:"ip,omitempty"`
	// Port is the TCP port that the firewall opens.
	Port int32 `json:"port,omitempty"`
	// MirrorOf are the hosts of the mirrored registries.
	MirrorOf []string `json:"mirrorOf,omitempty"`
}
