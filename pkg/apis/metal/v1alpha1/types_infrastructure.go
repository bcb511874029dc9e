package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FirewallControllerVersionAuto selects the highest supported release of firewall-controller.
const FirewallControllerVersionAuto = "auto"

// FirewallUpdateStrategy says how firewalls are replaced.
type FirewallUpdateStrategy string

const (
	// FirewallRollingUpdate frees the old firewalls when the new ones are ready. It needs a spare server for each.
	FirewallRollingUpdate FirewallUpdateStrategy = "RollingUpdate"
	// FirewallRecreate frees the old firewalls first. The shoot is offline until a new one is ready.
	FirewallRecreate FirewallUpdateStrategy = "Recreate"
)

// InfrastructureConfig is the infrastructureConfig of a Shoot.
//
// +kubebuilder:object:root=true
type InfrastructureConfig struct {
	metav1.TypeMeta `json:",inline"`

	// PartitionID is the partition that holds all of the shoot's machines.
	PartitionID string `json:"partitionID"`
	// ProjectID is the metal-stack project that owns the shoot's networks, IPs and machines.
	ProjectID string `json:"projectID"`
	// Firewall is the machine through which all of the shoot's outside traffic passes.
	Firewall Firewall `json:"firewall"`
}

// Firewall describes a shoot's firewall.
type Firewall struct {
	// Size is the machine size. A change replaces the firewall.
	Size string `json:"size"`
	// Image is the image ID. A change replaces the firewall.
	Image string `json:"image"`
	// Networks are the IDs of the networks to attach besides the node network. Adding or removing one replaces the firewall.
	Networks []string `json:"networks"`
	// Replicas is the number of firewalls, from 1 to 4. One carries the traffic, and the others stand by. Unset means 1.
	Replicas *int32 `json:"replicas,omitempty"`
	// UpdateStrategy says how the firewalls are replaced. Unset keeps the one in force, which at first is RollingUpdate.
	UpdateStrategy FirewallUpdateStrategy `json:"updateStrategy,omitempty"`
	// RateLimits bound the traffic that arrives from networks.
	RateLimits []RateLimit `json:"rateLimits,omitempty"`
	// EgressRules choose the source addresses of outgoing traffic.
	EgressRules []EgressRule `json:"egressRules,omitempty"`
	// LogAcceptedConnections logs accepted traffic as well as dropped traffic.
	LogAcceptedConnections bool `json:"logAcceptedConnections,omitempty"`
	// ControllerVersion is a version of firewall-controller from the CloudProfile. Empty means "auto".
	ControllerVersion string `json:"controllerVersion,omitempty"`
	// AutoUpdateMachineImage lets the firewall move to newer patches of its image.
	AutoUpdateMachineImage bool `json:"autoUpdateMachineImage,omitempty"`
	// FirewallHealthTimeout is how long a firewall may be unhealthy before it is replaced. Unset means forever.
	FirewallHealthTimeout *metav1.Duration `json:"firewallHealthTimeout,omitempty"`
	// FirewallCreateTimeout is how long a firewall may take to come up before it is replaced. Unset means forever.
	FirewallCreateTimeout *metav1.Duration `json:"firewallCreateTimeout,omitempty"`
}

// RateLimit bounds the traffic that arrives from one network.
type RateLimit struct {
	// NetworkID is one of the firewall's networks.
	NetworkID string `json:"networkID"`
	// RateLimit is in megabytes per second.
	RateLimit uint32 `json:"rateLimit"`
}

// EgressRule sets the source addresses of the traffic that leaves into one network.
type EgressRule struct {
	// NetworkID is one of the firewall's networks.
	NetworkID string `json:"networkID"`
	// IPs are static IPs of the project in that network. The shoot claims them, and never frees them.
	IPs []string `json:"ips"`
}

// InfrastructureStatus is the providerStatus of an Infrastructure.
//
// +kubebuilder:object:root=true
type InfrastructureStatus struct {
	metav1.TypeMeta `json:",inline"`

	// Firewall is kept for shoots that already store it. Nothing computes or reads it.
	Firewall FirewallStatus `json:"firewall"`
}

// FirewallStatus identifies a firewall.
type FirewallStatus struct {
	// MachineID is the firewall's provider ID.
	MachineID string `json:"machineID"`
}
