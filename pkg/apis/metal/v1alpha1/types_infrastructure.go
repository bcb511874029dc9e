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

	// PartitionID is the partition that holds all of the shoot's machines. It cannot be changed.
	PartitionID string `json:"partitionID"`
	// ProjectID is the metal-stack project that owns the shoot's networks, IPs and machines. It cannot be changed.
	ProjectID string `json:"projectID"`
	// Firewall is the machine through which all of the shoot's outside traffic passes.
	Firewall Firewall `json:"firewall"`
}

// Firewall describes a shoot's firewall. An edit replaces the firewall only where a field says so.
type Firewall struct {
	// Size is the machine size. The default is the first of the partition's `firewallTypes` in the CloudProfile. A change
	// replaces the firewall.
	Size string `json:"size"`
	// Image is the image ID, of the form `<os>-<major>.<minor>[.<patch>]`. The default is the newest version of the
	// alphabetically first name in the CloudProfile's `firewallImages`. A change replaces the firewall. While
	// `autoUpdateMachineImage` is on, a change to an older patch is ignored.
	Image string `json:"image"`
	// Networks are the IDs of the external or shared networks to attach besides the node network. At least one is
	// required. Adding or removing one replaces the firewall, and reordering them does not.
	Networks []string `json:"networks"`
	// Replicas is the number of firewalls, from 1 to 4. One carries the traffic, and the others stand by. The default is
	// 1. A smaller number frees standbys.
	Replicas *int32 `json:"replicas,omitempty"`
	// UpdateStrategy says how the firewalls are replaced: `RollingUpdate` or `Recreate`. Without it, the strategy in force
	// stays, which at first is `RollingUpdate`. A new strategy applies with the first reconcile at which the latest
	// firewalls are all ready. If that reconcile is a maintenance, its image update still uses the old strategy.
	UpdateStrategy FirewallUpdateStrategy `json:"updateStrategy,omitempty"`
	// RateLimits bound the traffic that arrives from networks.
	RateLimits []RateLimit `json:"rateLimits,omitempty"`
	// EgressRules choose the source addresses of outgoing traffic. These addresses stay when the firewall is replaced.
	EgressRules []EgressRule `json:"egressRules,omitempty"`
	// LogAcceptedConnections logs accepted traffic as well as dropped traffic.
	LogAcceptedConnections bool `json:"logAcceptedConnections,omitempty"`
	// ControllerVersion is a version of firewall-controller from the CloudProfile. The default is `auto`, which selects
	// the highest supported version at each reconcile. A firewall keeps a named version after the profile has retired it.
	ControllerVersion string `json:"controllerVersion,omitempty"`
	// AutoUpdateMachineImage moves the firewall to the newest patch of its image in the shoot's maintenance window. Each
	// update replaces the firewall, and turning the setting off does not undo one. An image without a patch level is not
	// updated.
	AutoUpdateMachineImage bool `json:"autoUpdateMachineImage,omitempty"`
	// FirewallHealthTimeout is how long a firewall may be unhealthy before it is replaced. Without it, none is replaced.
	// The firewall is freed only when another one works. The timeout is suspended while the shoot is hibernated or waking
	// up, and while firewall-controller-manager is down or cannot reach the shoot.
	FirewallHealthTimeout *metav1.Duration `json:"firewallHealthTimeout,omitempty"`
	// FirewallCreateTimeout is how long a firewall may take to come up before it is freed and replaced. Without it, none
	// is replaced. Setting it is risky: firewall-controller-manager treats a new firewall that has no `Ready` condition
	// yet as overdue.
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
	// IPs are static IPv4 addresses of the project in that network. Allocate them yourself, without tags. The shoot claims
	// them, and never frees them.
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
