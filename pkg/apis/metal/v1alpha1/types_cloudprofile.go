package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CloudProfileConfig is the providerConfig of a CloudProfile. It may have 1 MiB. No edit of it rolls a node or a
// firewall.
//
// +kubebuilder:object:root=true
type CloudProfileConfig struct {
	metav1.TypeMeta `json:",inline"`

	// MetalControlPlanes are the metal-stack installations, by a name of the operator's choice. At least one is
	// required.
	MetalControlPlanes map[string]MetalControlPlane `json:"metalControlPlanes"`
	// UpdatableImages are the names of machine images whose nodes report their full version, and whose operating system
	// extension can update them. In-place pools may have any version of these.
	UpdatableImages []string `json:"updatableImages,omitempty"`
}

// MetalControlPlane is one metal-stack installation.
type MetalControlPlane struct {
	// Endpoint is the http or https URL of metal-api, with its base path and without credentials or a query. It is
	// required. A change restarts metal-ccm and firewall-controller-manager.
	Endpoint string `json:"endpoint"`
	// Partitions are the partitions that shoots may use, by ID. Each must be a zone in spec.regions, and only one
	// installation may list it. A partition that has shoots cannot be removed.
	Partitions map[string]Partition `json:"partitions"`
	// FirewallImages are the image IDs that firewalls may use. An empty list allows any. The default for a new shoot is
	// the highest version of the alphabetically first name. A shoot keeps an image that is removed.
	FirewallImages []string `json:"firewallImages,omitempty"`
	// FirewallControllerVersions are the releases of firewall-controller on offer. At least one must be a semantic
	// version that is classified as supported. Running firewalls follow a change by replacing their binary.
	FirewallControllerVersions []FirewallControllerVersion `json:"firewallControllerVersions,omitempty"`
	// NftablesExporter is the exporter that firewalls run. Without it they keep the one in their image. Running
	// firewalls follow a change.
	NftablesExporter NftablesExporter `json:"nftablesExporter,omitzero"`
}

// FirewallControllerVersion is one release of firewall-controller.
type FirewallControllerVersion struct {
	// Version is the name by which shoots select the release. It must be unique.
	Version string `json:"version"`
	// URL is where the firewall downloads the binary. Its checksum is at the same URL plus ".sha256".
	URL string `json:"url"`
	// Classification is preview, supported, deprecated or unset. The version "auto" selects the highest supported
	// release.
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
	// FirewallTypes are the machine sizes that firewalls may use. An empty list allows any. The first is the default for
	// a new shoot. A shoot keeps a size that is removed.
	FirewallTypes []string `json:"firewallTypes,omitempty"`
	// NetworkIsolation is required for restricted and forbidden shoots. Once set, it cannot be removed.
	NetworkIsolation *NetworkIsolation `json:"networkIsolation,omitempty"`
}

// NetworkIsolation holds the services that stand in for the internet in restricted and forbidden shoots.
type NetworkIsolation struct {
	// AllowedNetworks bound the traffic of forbidden shoots. Running firewalls follow a change.
	AllowedNetworks AllowedNetworks `json:"allowedNetworks"`
	// DNSServers are one to three IP addresses. The firewall opens only IPv4 addresses. The list cannot change, not even
	// in its order, because nodes keep the servers that they were allocated with.
	DNSServers []string `json:"dnsServers,omitempty"`
	// NTPServers are one to five IP addresses. The firewall opens only IPv4 addresses. Its policies follow a change, but
	// existing nodes keep the old servers. So add the new servers first, and remove the old ones when those nodes have
	// been replaced. While the partition has a forbidden shoot, an edit must keep one of the old servers.
	NTPServers []string `json:"ntpServers,omitempty"`
	// RegistryMirrors serve the container images. At least one is required, with all its fields. Running shoots follow a
	// change.
	RegistryMirrors []RegistryMirror `json:"registryMirrors,omitempty"`
}

// AllowedNetworks are the CIDRs to which a firewall's rules may refer.
type AllowedNetworks struct {
	// Ingress bounds where traffic may come from. At least one CIDR is required. Narrowing it closes the load balancers
	// and policies in the removed part.
	Ingress []string `json:"ingress,omitempty"`
	// Egress bounds where traffic may go. It must cover the shoots' API servers, the DNS and NTP servers, the mirrors
	// and the storage. An edit that cuts a forbidden shoot off from DNS, NTP or a mirror is refused. Any other narrowing
	// only gets a warning, because admission does not know the other addresses.
	Egress []string `json:"egress,omitempty"`
}

// RegistryMirror is a container registry that answers in place of others.
type RegistryMirror struct {
	// Name describes the mirror.
	Name string `json:"name,omitempty"`
	// Endpoint is the http or https URL from which nodes pull, without credentials or a query.
	Endpoint string `json:"endpoint,omitempty"`
	// IP is the address that the firewall opens.
	IP string `json:"ip,omitempty"`
	// Port is the TCP port that the firewall opens.
	Port int32 `json:"port,omitempty"`
	// MirrorOf are the hosts of the mirrored registries, each with an optional port. A host may have only one mirror.
	MirrorOf []string `json:"mirrorOf,omitempty"`
}
