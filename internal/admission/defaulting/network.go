package defaulting

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// network holds the defaults for one networking extension.
type network struct {
	fields []networkField
	// overlayFields are further fields by which a user chooses how pods' traffic is routed.
	overlayFields []string
	kubeProxy     bool
}

type networkField struct {
	// path is separated by dots.
	path  string
	value json.RawMessage
	role  fieldRole
}

type fieldRole int

const (
	independent fieldRole = iota
	// choosesRouting marks a field whose other values select an overlay or another way to route.
	choosesRouting
	// needsRouting marks a default that would break such a choice.
	needsRouting
)

// calico leaves routing to the hosts, which speak BGP themselves.
func calico(o *overrides) network {
	return network{
		fields: []networkField{
			{"apiVersion", encode("calico.networking.extensions.gardener.cloud/v1alpha1"), independent},
			{"kind", encode("NetworkConfig"), independent},
			{"backend", encode(o.choice("CALICOBACKEND", "none", "bird", "vxlan")), choosesRouting},
			{"ipv4.mode", encode(o.choice("CALICOPOOLMODE", "Never", "Always", "CrossSubnet", "Off")), choosesRouting},
			{"typha.enabled", encode(o.boolean("CALICOTYPHAENABLED", false)), independent},
		},
		overlayFields: []string{"overlay.enabled", "vxlan.enabled", "ipv4.pool", "ipip"},
		kubeProxy:     o.boolean("CALICOKUBEPROXYENABLED", true),
	}
}

func cilium(o *overrides) network {
	return network{
		fields: []networkField{
			{"apiVersion", encode("cilium.networking.extensions.gardener.cloud/v1alpha1"), independent},
			{"kind", encode("NetworkConfig"), independent},
			{"hubble.enabled", encode(o.boolean("CILIUMHUBBLEENABLED", true)), independent},
			{"tunnel", encode(o.choice("CILIUMTUNNEL", "disabled", "vxlan", "geneve")), choosesRouting},
			{"devices", encode(override(o, "CILIUMDEVICES", []string{"lan+", "lo"}, "a list of devices, separated by commas", isDeviceList)), independent},
			{"directRoutingDevice", encode(override(o, "CILIUMDIRECTROUTINGDEVICE", "lo", "the name of one device", isDevice)), independent},
			{"bgpControlPlane.enabled", encode(o.boolean("CILIUMBGPCONTROLPLANE", true)), independent},
			{"ipv4NativeRoutingCIDREnabled", encode(o.boolean("CILIUMIPV4NATIVEROUTINGCIDRENABLED", true)), needsRouting},
			{"loadBalancingMode", encode(o.choice("CILIUMLOADBALANCINGMODE", "dsr", "snat", "hybrid")), needsRouting},
			{"mtu", encode(o.number("CILIUMMTU", 1440, minMTU, maxMTU)), independent},
		},
		overlayFields: []string{"overlay.enabled"},
		kubeProxy:     o.boolean("CILIUMKUBEPROXYENABLED", false),
	}
}

// complete fills each field that the configuration lacks with what valueOf gives for it.
func (n network) complete(config *runtime.RawExtension, valueOf func(networkField) json.RawMessage) *runtime.RawExtension {
	given := documentOf(config)
	ownRouting := n.hasOwnRouting(given, valueOf)
	completed := given
	for _, field := range n.fields {
		if field.role == independent || !ownRouting {
			completed = completed.fill(valueOf(field), strings.Split(field.path, ".")...)
		}
	}
	return completed.replacing(config)
}

func (n network) hasOwnRouting(config document, valueOf func(networkField) json.RawMessage) bool {
	// An IPIP pool is Calico's own default, and its mode decides.
	noOverlay := []string{`false`, `"Never"`, `"ipip"`}
	return slices.ContainsFunc(n.overlayFields, func(path string) bool {
		value := config.get(strings.Split(path, ".")...)
		return value != nil && !slices.Contains(noOverlay, string(value))
	}) || slices.ContainsFunc(n.fields, func(field networkField) bool {
		value := config.get(strings.Split(field.path, ".")...)
		return field.role == choosesRouting && value != nil && !bytes.Equal(value, valueOf(field))
	})
}
