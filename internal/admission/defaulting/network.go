package defaulting

import (
	"bytes"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// network holds the defaults for one networking extension.
type network struct {
	fields []networkField
	// overlayFields have no default. A user turns on an overlay network with them.
	overlayFields []string
	kubeProxy     bool
}

type networkField struct {
	// path is separated by dots.
	path  string
	value json.RawMessage
	kind  fieldKind
}

// fieldKind says how a field relates to the way in which pods' traffic is routed.
type fieldKind int

const (
	independent fieldKind = iota
	// choosesRouting marks a field whose other values select an overlay or another way to route.
	choosesRouting
	// needsRouting marks a default that works only with the default routing.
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

// complete gives each field that the configuration lacks the value from valueOf. If the user has chosen another way to
// route, only the fields that are independent of the routing are filled.
func (n network) complete(config *runtime.RawExtension, valueOf func(networkField) json.RawMessage) *runtime.RawExtension {
	ownRouting := n.hasOwnRouting(config, valueOf)
	for _, field := range n.fields {
		if field.kind == independent || !ownRouting {
			config = withDefault(config, field.path, valueOf(field))
		}
	}
	return config
}

func (n network) hasOwnRouting(config *runtime.RawExtension, valueOf func(networkField) json.RawMessage) bool {
	// An IPIP pool is Calico's own default. It is an overlay only if ipv4.mode says so.
	noOverlay := []string{`false`, `"Never"`, `"ipip"`}
	return slices.ContainsFunc(n.overlayFields, func(path string) bool {
		value, _ := valueAt(config, path)
		return value != nil && !slices.Contains(noOverlay, string(value))
	}) || slices.ContainsFunc(n.fields, func(field networkField) bool {
		value, _ := valueAt(config, field.path)
		return field.kind == choosesRouting && value != nil && !bytes.Equal(value, valueOf(field))
	})
}
