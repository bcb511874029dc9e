package validation

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// metal-api allocates no machine with more servers than these.
const (
	maxDNSServers = 3
	maxNTPServers = 5
)

func (r *Report) checkIsolation(path *field.Path, partitionID string, isolation *metalv1alpha1.NetworkIsolation) {
	known := len(r.Errors)
	r.checkServers(path.Child("dnsServers"), isolation.DNSServers, maxDNSServers)
	r.checkServers(path.Child("ntpServers"), isolation.NTPServers, maxNTPServers)
	r.checkCIDRs(path.Child("allowedNetworks", "ingress"), isolation.AllowedNetworks.Ingress)
	r.checkCIDRs(egressPath(path), isolation.AllowedNetworks.Egress)
	r.checkMirrors(path.Child("registryMirrors"), isolation.RegistryMirrors)
	if len(r.Errors) > known {
		return
	}
	// Restricted shoots work in such a partition, so the profile alone is not refused.
	if reason := cutOff(partitionID, isolation); reason != "" {
		r.Warn(egressPath(path), "no forbidden shoot can run here: "+reason)
	}
}

// cutOff returns why the controller would refuse a forbidden shoot under this isolation, or "" if it would not.
func cutOff(partitionID string, isolation *metalv1alpha1.NetworkIsolation) string {
	errs := firewallpolicy.Validate(firewallpolicy.Values{Shoot: &shoot.Shoot{
		Owner:        metal.Owner{PartitionID: partitionID},
		ControlPlane: metalv1alpha1.ControlPlaneConfig{NetworkAccessType: new(metalv1alpha1.NetworkAccessForbidden)},
		Installation: metalv1alpha1.MetalControlPlane{Partitions: map[string]metalv1alpha1.Partition{partitionID: {NetworkIsolation: isolation}}},
	}})
	if len(errs) == 0 {
		return ""
	}
	return errs[0].Detail
}

func egressPath(isolation *field.Path) *field.Path {
	return isolation.Child("allowedNetworks", "egress")
}

func (r *Report) checkMirrors(path *field.Path, mirrors []metalv1alpha1.RegistryMirror) {
	if len(mirrors) == 0 {
		r.Add(field.Required(path, "isolated shoots can pull images from nowhere else"))
	}
	for i, mirror := range mirrors {
		if mirror.Name == "" {
			r.Add(field.Required(path.Index(i).Child("name"), ""))
		}
		r.checkOpenedIP(path.Index(i).Child("ip"), mirror.IP)
		for _, reason := range validation.IsValidPortNum(int(mirror.Port)) {
			r.Add(field.Invalid(path.Index(i).Child("port"), mirror.Port, reason))
		}
	}
	r.checkMirroredRegistries(path, mirrors)
}

func (r *Report) checkServers(path *field.Path, servers []string, limit int) {
	if len(servers) == 0 {
		r.Add(field.Required(path, fmt.Sprintf("needs 1 to %d IP addresses", limit)))
	} else if len(servers) > limit {
		r.Add(field.TooMany(path, len(servers), limit))
	}
	for i, server := range servers {
		r.checkOpenedIP(path.Index(i), server)
	}
}

// checkOpenedIP checks an address that the firewall has to open.
func (r *Report) checkOpenedIP(path *field.Path, text string) {
	if r.checkIP(path, text); isIPv6(text) {
		r.Warn(path, "the firewall opens only IPv4 addresses, so shoots cannot reach "+text)
	}
}

func (r *Report) checkCIDRs(path *field.Path, cidrs []string) {
	if len(cidrs) == 0 {
		r.Add(field.Required(path, "needs at least one CIDR"))
	}
	for i, cidr := range cidrs {
		if _, err := netip.ParsePrefix(cidr); err != nil {
			r.Add(field.Invalid(path.Index(i), cidr, "must be a CIDR such as 10.0.0.0/8"))
		}
	}
}

// checkMirroredRegistries checks what ends up in containerd's configuration on the nodes.
func (r *Report) checkMirroredRegistries(path *field.Path, mirrors []metalv1alpha1.RegistryMirror) {
	mirrored := sets.New[string]()
	for i, mirror := range mirrors {
		r.Add(CheckEndpoint(path.Index(i).Child("endpoint"), mirror.Endpoint)...)
		path := path.Index(i).Child("mirrorOf")
		if len(mirror.MirrorOf) == 0 {
			r.Add(field.Required(path, "needs at least one registry"))
		}
		for j, registry := range mirror.MirrorOf {
			if strings.Contains(registry, "@") {
				r.Add(field.Invalid(path.Index(j), field.OmitValueType{}, "must be a registry's host, without credentials"))
			} else if address, ok := parseHTTPURL("https://" + registry); !ok || address.Host != registry {
				r.Add(field.Invalid(path.Index(j), registry, "must be a registry's host, such as quay.io or registry.example.com:5000, without a scheme or a path"))
			} else if mirrored.Has(strings.ToLower(registry)) {
				r.Add(field.Invalid(path.Index(j), registry, "has a mirror already, and a node can use only one"))
			}
			mirrored.Insert(strings.ToLower(registry))
		}
	}
}

func (r *Report) checkIsolationUpdate(path *field.Path, isolation, old *metalv1alpha1.NetworkIsolation) {
	if old == nil {
		return
	}
	if isolation == nil {
		r.Add(field.Forbidden(path, "cannot be removed: isolated shoots depend on it"))
		return
	}
	// An invalid stored list may be corrected, because no machine can have been allocated with it.
	var stored Report
	stored.checkServers(path, old.DNSServers, maxDNSServers)
	if len(stored.Errors) == 0 && !slices.Equal(isolation.DNSServers, old.DNSServers) {
		r.Add(field.Invalid(path.Child("dnsServers"), isolation.DNSServers,
			fmt.Sprintf("field is immutable, in its order too, because machines keep the servers that they were allocated with; it is %q", old.DNSServers)))
	}
}
