package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EnvironmentsExtensionType is the type of the Extension that sets up namespaces for teams.
const EnvironmentsExtensionType = "metal-environments"

// EnvironmentsConfig is the providerConfig of the Extension metal-environments.
//
// +kubebuilder:object:root=true
type EnvironmentsConfig struct {
	metav1.TypeMeta `json:",inline"`

	// DefaultLimits apply to each environment that has no limits of its own.
	DefaultLimits *ContainerLimits `json:"defaultLimits,omitempty"`
	// DefaultQuota applies to each environment that has no quota of its own.
	DefaultQuota corev1.ResourceList `json:"defaultQuota,omitempty"`
	// Environments are the namespaces to set up.
	Environments []Environment `json:"environments,omitempty"`
}

// Environment is the namespace <app>-<name>, with its access, limits and egress rules.
type Environment struct {
	// App is the first part of the namespace's name.
	App string `json:"app"`
	// Name is the second part.
	Name string `json:"name"`
	// PodSecurity is the enforced level: privileged, baseline or restricted. The default is baseline.
	PodSecurity string `json:"podSecurity,omitempty"`
	// DeletionPolicy says what becomes of the namespace when the environment is removed. The default is Retain.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// AdminGroups get the role admin.
	AdminGroups []string `json:"adminGroups,omitempty"`
	// ReaderGroups get the role view.
	ReaderGroups []string `json:"readerGroups,omitempty"`
	// PipelineServiceAccounts get the role edit.
	PipelineServiceAccounts []PipelineServiceAccount `json:"pipelineServiceAccounts,omitempty"`
	// AllowedRoleBindings names the RoleBindings of the cluster's admins that may give others access to the namespace.
	AllowedRoleBindings []string `json:"allowedRoleBindings,omitempty"`
	// Limits replace the list's defaults as a whole.
	Limits *ContainerLimits `json:"limits,omitempty"`
	// Quota holds the hard limits of a ResourceQuota. It replaces the list's default as a whole, also if it is empty.
	Quota corev1.ResourceList `json:"quota,omitzero"`
	// Egress opens the firewall. With any rule, the namespace can reach nothing else outside the cluster.
	Egress []EnvironmentEgress `json:"egress,omitempty"`
	// AllowedExposure lists how the Services of an environment with egress rules may be opened to the outside.
	AllowedExposure []Exposure `json:"allowedExposure,omitempty"`
	// Aliases are names in the namespace for outside hosts.
	Aliases []DNSAlias `json:"aliases,omitempty"`
}

// Namespace returns the name of the environment's namespace.
func (e Environment) Namespace() string {
	return e.App + "-" + e.Name
}

// DeletionPolicy says what becomes of a removed environment's namespace.
type DeletionPolicy string

const (
	// DeletionPolicyRetain keeps the namespace with its workloads and volumes.
	DeletionPolicyRetain DeletionPolicy = "Retain"
	// DeletionPolicyDelete deletes it.
	DeletionPolicyDelete DeletionPolicy = "Delete"
)

// Exposure is a way in which a Service is reached from outside the cluster.
type Exposure string

const (
	// ExposureLoadBalancer is a Service of the type LoadBalancer.
	ExposureLoadBalancer Exposure = "LoadBalancer"
	// ExposureNodePort is a Service of the type NodePort.
	ExposureNodePort Exposure = "NodePort"
	// ExposureExternalIP is a Service with externalIPs.
	ExposureExternalIP Exposure = "ExternalIP"
)

// PipelineServiceAccount is an account that deploys into an environment.
type PipelineServiceAccount struct {
	// Name is the account's name.
	Name string `json:"name"`
	// Namespace holds an existing account. Without it, the account is created in the environment.
	Namespace string `json:"namespace,omitempty"`
}

// ContainerLimits are the resources of each container in a namespace.
type ContainerLimits struct {
	// DefaultRequest is the request of a container that states none.
	DefaultRequest corev1.ResourceList `json:"defaultRequest,omitempty"`
	// Default is the limit of a container that states none.
	Default corev1.ResourceList `json:"default,omitempty"`
	// Max is the highest limit that a container may state.
	Max corev1.ResourceList `json:"max,omitempty"`
}

// EnvironmentEgress admits each of its ports at each of its networks.
type EnvironmentEgress struct {
	// CIDRs are IPv4 networks.
	CIDRs []string `json:"cidrs,omitempty"`
	// Ports are the destination ports.
	Ports []EgressPort `json:"ports,omitempty"`
}

// EgressPort is a port or a range of ports.
type EgressPort struct {
	// Protocol is TCP or UDP. The default is TCP.
	Protocol corev1.Protocol `json:"protocol,omitempty"`
	// Port is the port, or the first of the range.
	Port int32 `json:"port"`
	// EndPort is the last of the range.
	EndPort *int32 `json:"endPort,omitempty"`
}

// DNSAlias is an ExternalName Service.
type DNSAlias struct {
	// Name is the Service's name.
	Name string `json:"name"`
	// Host is the DNS name for which it stands.
	Host string `json:"host"`
}

// EnvironmentsStatus is the providerStatus of the Extension metal-environments.
//
// +kubebuilder:object:root=true
type EnvironmentsStatus struct {
	metav1.TypeMeta `json:",inline"`

	// Environments has an entry for each listed environment, and for each whose removal has failed.
	Environments []EnvironmentStatus `json:"environments,omitempty"`
}

// EnvironmentStatus is the outcome of an environment's last reconcile.
type EnvironmentStatus struct {
	// Namespace names the environment.
	Namespace string `json:"namespace"`
	// Ready is true if the environment matches its configuration.
	Ready bool `json:"ready"`
	// Message says why the environment is not ready.
	Message string `json:"message,omitempty"`
}

// EnvironmentsState is the status.state of the Extension metal-environments, which moves with the shoot.
//
// +kubebuilder:object:root=true
type EnvironmentsState struct {
	metav1.TypeMeta `json:",inline"`

	// Deletable are the namespaces whose environment said deletionPolicy: Delete when it was last listed.
	Deletable []string `json:"deletable,omitempty"`
}
