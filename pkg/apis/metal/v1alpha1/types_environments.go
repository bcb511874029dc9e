package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EnvironmentsExtensionType is the type of the Extension that sets up namespaces for teams.
const EnvironmentsExtensionType = "metal-environments"

// EnvironmentsConfig is the providerConfig of the Extension metal-environments. It may have 1 MiB. The shoot must be
// of the type metal, and have workers.
//
// +kubebuilder:object:root=true
type EnvironmentsConfig struct {
	metav1.TypeMeta `json:",inline"`

	// DefaultLimits apply to each environment that has no limits of its own.
	DefaultLimits *ContainerLimits `json:"defaultLimits,omitempty"`
	// DefaultQuota applies to each environment that has no quota of its own.
	DefaultQuota corev1.ResourceList `json:"defaultQuota,omitempty"`
	// Environments are the namespaces to set up, at most 500.
	Environments []Environment `json:"environments,omitempty"`
}

// Environment is the namespace `<app>-<name>`, with its access, limits and egress rules. Each of its lists may have 64
// entries. The namespace and its objects have the labels `metal.provider.extensions.gardener.cloud/app` and
// `metal.provider.extensions.gardener.cloud/environment`.
type Environment struct {
	// App is the first part of the namespace's name, which may have 63 characters in all. The names `kube-*`,
	// `gardener-*`, `metallb-system`, `csi-lvm`, `calico-system`, `cilium-secrets` and `kubernetes-dashboard` are
	// reserved.
	App string `json:"app"`
	// Name is the second part of the namespace's name. Changing either part removes the environment and adds a new one.
	Name string `json:"name"`
	// PodSecurity is the enforced Pod Security level: `privileged`, `baseline` or `restricted`. The default is `baseline`.
	// With `privileged`, the team can take over the nodes.
	PodSecurity string `json:"podSecurity,omitempty"`
	// DeletionPolicy says what becomes of the namespace when the environment is removed. `Retain`, the default, keeps it.
	// `Delete` deletes it with everything in it. The value at the last reconcile that listed the environment counts.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// AdminGroups get the role `admin` in the namespace, through the RoleBinding `environment-admins`. No group may begin
	// with `system:`. Removing a group ends all tokens of the environment's own pipeline accounts.
	AdminGroups []string `json:"adminGroups,omitempty"`
	// ReaderGroups get the role `view`, which excludes Secrets, through the RoleBinding `environment-readers`.
	ReaderGroups []string `json:"readerGroups,omitempty"`
	// PipelineServiceAccounts get the role `edit`, through the RoleBinding `environment-pipelines`.
	PipelineServiceAccounts []PipelineServiceAccount `json:"pipelineServiceAccounts,omitempty"`
	// AllowedRoleBindings names the RoleBindings of the cluster's admins that may give others access to the namespace. The
	// team can add no subject to them. It can edit a Role, so bind a ClusterRole.
	AllowedRoleBindings []string `json:"allowedRoleBindings,omitempty"`
	// Limits become a LimitRange. They replace `defaultLimits` as a whole, and `{}` means none.
	Limits *ContainerLimits `json:"limits,omitempty"`
	// Quota holds the hard limits of a ResourceQuota, which counts the environment's own objects too. It replaces
	// `defaultQuota` as a whole, and `{}` means none. If it bounds `cpu` or `memory`, Kubernetes refuses a pod that does
	// not state them, so give them a default in `limits`.
	Quota corev1.ResourceList `json:"quota,omitzero"`
	// Egress opens the firewall, through the ClusterwideNetworkPolicy `firewall/environment-<namespace>`. With any rule,
	// the NetworkPolicy `environment-egress` confines the namespace: it reaches its rules' networks, the cluster's DNS,
	// the API server, and the cluster's pods, Services and nodes.
	Egress []EnvironmentEgress `json:"egress,omitempty"`
	// AllowedExposure lists how the team may open the Services of an environment with egress rules to the outside:
	// `LoadBalancer`, `NodePort` or `ExternalIP`. A LoadBalancer has node ports too.
	AllowedExposure []Exposure `json:"allowedExposure,omitempty"`
	// Aliases are names in the namespace for outside hosts. An alias opens nothing, so its host needs an egress rule too.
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
	// Name is the account's name. The name `default` is reserved.
	Name string `json:"name"`
	// Namespace holds an existing account, and whoever deploys in that namespace can get the account's token. Without it,
	// the account is created in the environment.
	Namespace string `json:"namespace,omitempty"`
}

// ContainerLimits are the resources of each container in a namespace: `cpu`, `memory` and `ephemeral-storage`.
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
	// CIDRs are IPv4 networks, at least one. In a forbidden shoot they must lie within the partition's
	// `allowedNetworks.egress`.
	CIDRs []string `json:"cidrs,omitempty"`
	// Ports are the destination ports, at least one.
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
