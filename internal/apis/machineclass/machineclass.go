// Package machineclass is the format in which the Worker controller instructs a machine driver. The stock
// machine-controller-manager-provider-metal reads the same format.
package machineclass

import metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"

// AnnotationServerWait on a Machine is the duration that our driver has added to its creation timeout, because the
// Machine had to wait for a server.
const AnnotationServerWait = metalv1alpha1.GroupName + "/server-wait"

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
}

// DNSServer replaces the partition's DNS servers on a machine.
type DNSServer struct {
	IP string `json:"ip"`
}

// NTPServer replaces the partition's NTP servers on a machine.
type NTPServer struct {
	Address string `json:"address"`
}
