// Package machineclass is the format in which the Worker controller instructs a machine driver. The stock
// machine-controller-manager-provider-metal reads the same format.
package machineclass

import (
	"cmp"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/json"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// AnnotationServerWait on a Machine is the duration that our driver has added to its creation timeout, because the
// Machine had to wait for a server.
const AnnotationServerWait = metalv1alpha1.GroupName + "/server-wait"

// TagKeyPool is the key of a tag that only one pool of one shoot bears. metal-api spreads the servers of a project that
// have any of the placement tags, so the tags of the cluster and of the pool's name cannot be combined.
const TagKeyPool = metalv1alpha1.GroupName + "/pool"

// Keys of a MachineClass's secret.
const (
	SecretKeyUserData = "userData"
	SecretKeyEndpoint = "metalAPIURL"
)

// ProviderSpec is a MachineClass's providerSpec.
type ProviderSpec struct {
	Partition string `json:"partition"`
	Project   string `json:"project"`
	Size      string `json:"size"`
	Image     string `json:"image"`
	// Network is the node network's ID.
	Network string `json:"network"`
	// Tags have the form "key=value" and must hold the cluster's ID. Of a repeated key the last value counts.
	Tags       []string    `json:"tags,omitempty"`
	SSHKeys    []string    `json:"sshKeys,omitempty"`
	DNSServers []DNSServer `json:"dnsServers,omitempty"`
	NTPServers []NTPServer `json:"ntpServers,omitempty"`
	// FilesystemLayout is a layout's ID. Without it, metal-api chooses one. The stock driver ignores it.
	FilesystemLayout string `json:"filesystemLayout,omitempty"`
	// PlacementTag is one of the Tags. Its bearers are spread over racks; without it, the cluster's servers are.
	// The stock driver ignores it.
	PlacementTag string `json:"placementTag,omitempty"`
}

// DNSServer replaces the partition's DNS servers on a machine.
type DNSServer struct {
	IP string `json:"ip"`
}

// NTPServer replaces the partition's NTP servers on a machine.
type NTPServer struct {
	Address string `json:"address"`
}

// Decode returns a class's providerSpec. It ignores unknown fields, because metal-stack's own extension wrote some.
func Decode(class *machinev1alpha1.MachineClass) (spec ProviderSpec, err error) {
	err = json.Unmarshal(class.ProviderSpec.Raw, &spec)
	return spec, err
}

// NodeNetwork returns the node network's ID from the first of a shoot's classes that names one, or else "".
func NodeNetwork(classes []machinev1alpha1.MachineClass) string {
	for _, class := range classes {
		if spec, err := Decode(&class); err == nil && spec.Network != "" {
			return spec.Network
		}
	}
	return ""
}

// NodeTemplate returns a template without capacity that machine-controller-manager accepts. Every class needs one:
// the machine controller of v0.63 otherwise panics in its metrics whenever a machine is created, joins or is deleted.
func (s ProviderSpec) NodeTemplate() *machinev1alpha1.NodeTemplate {
	const unknown = "unknown"
	none := resource.MustParse("0")
	return &machinev1alpha1.NodeTemplate{
		Capacity:     corev1.ResourceList{corev1.ResourceCPU: none, corev1.ResourceMemory: none, "gpu": none},
		InstanceType: cmp.Or(s.Size, unknown),
		Region:       cmp.Or(tag.NewTagMap(s.Tags)[corev1.LabelTopologyRegion], unknown),
		Zone:         cmp.Or(s.Partition, unknown),
	}
}
