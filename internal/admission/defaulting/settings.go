// Package defaulting fills in what a Shoot on metal-stack may leave out. It does no I/O.
package defaulting

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	variablePrefix = "DEFAULTER_"

	// Gardener's bounds for an IPv4 node's range.
	widestMask, narrowestMask = 16, 28
	// Below 576 bytes, IPv4 hosts need not accept a packet.
	minMTU, maxMTU = 576, 65535
)

// Settings are the values that the defaults take.
type Settings struct {
	maxPods, nodeCIDRMaskSize           int32
	networkType, podsCIDR, servicesCIDR string
	networks                            map[string]network

	// Unknown lists the DEFAULTER_ variables that are not read. They are no error, because values files have obsolete keys.
	Unknown []string
}

// FromEnvironment reads the overrides among variables of the form NAME=value. An empty value counts as unset. The error names
// every variable that cannot be used.
func FromEnvironment(environment []string) (*Settings, error) {
	o := &overrides{values: map[string]string{}}
	for _, variable := range environment {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, variablePrefix) && strings.TrimSpace(value) != "" {
			o.values[name] = strings.TrimSpace(value)
		}
	}

	s := &Settings{
		maxPods:      o.number("MAXPODS", 250, 1, podsPerNode(widestMask)),
		networkType:  override(o, "NETWORKTYPE", "calico", "the type of a networking extension", isName),
		podsCIDR:     override(o, "PODSCIDR", "10.240.0.0/13", "an IPv4 CIDR such as 10.240.0.0/13", isNetwork),
		servicesCIDR: override(o, "SERVICESCIDR", "10.248.0.0/18", "an IPv4 CIDR such as 10.248.0.0/18", isNetwork),
		networks:     map[string]network{"calico": calico(o), "cilium": cilium(o)},
	}
	// The default mask widens until a node's range holds maxPods.
	mask := int32(23)
	for podsPerNode(mask) < s.maxPods {
		mask--
	}
	if s.nodeCIDRMaskSize = o.number("NODECIDRMASKSIZE", mask, widestMask, narrowestMask); podsPerNode(s.nodeCIDRMaskSize) < s.maxPods {
		o.errs = append(o.errs, fmt.Errorf("%[1]sNODECIDRMASKSIZE: a /%[2]d has addresses for %[3]d pods, but %[1]sMAXPODS is %[4]d",
			variablePrefix, s.nodeCIDRMaskSize, podsPerNode(s.nodeCIDRMaskSize), s.maxPods))
	}
	if netip.MustParsePrefix(s.podsCIDR).Overlaps(netip.MustParsePrefix(s.servicesCIDR)) {
		o.errs = append(o.errs, fmt.Errorf("%[1]sPODSCIDR %[2]s overlaps %[1]sSERVICESCIDR %[3]s", variablePrefix, s.podsCIDR, s.servicesCIDR))
	}
	if len(o.errs) > 0 {
		return nil, errors.Join(o.errs...)
	}
	s.Unknown = slices.Sorted(maps.Keys(o.values))
	return s, nil
}

// overrides holds the variables that have not been read yet.
type overrides struct {
	values map[string]string
	errs   []error
}

func override[T any](o *overrides, suffix string, fallback T, expected string, parse func(string) (T, bool)) T {
	name := variablePrefix + suffix
	text, given := o.values[name]
	if !given {
		return fallback
	}
	delete(o.values, name)
	value, ok := parse(text)
	if !ok {
		o.errs = append(o.errs, fmt.Errorf("%s: %q must be %s", name, text, expected))
		return fallback
	}
	return value
}

func (o *overrides) number(suffix string, fallback, lowest, highest int32) int32 {
	return override(o, suffix, fallback, fmt.Sprintf("a whole number from %d to %d", lowest, highest), func(text string) (int32, bool) {
		number, err := strconv.ParseInt(text, 10, 32)
		return int32(number), err == nil && int32(number) >= lowest && int32(number) <= highest
	})
}

func (o *overrides) boolean(suffix string, fallback bool) bool {
	return override(o, suffix, fallback, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

// choice defaults to the first of the allowed values.
func (o *overrides) choice(suffix string, allowed ...string) string {
	return override(o, suffix, allowed[0], "one of "+strings.Join(allowed, ", "), func(text string) (string, bool) {
		return text, slices.Contains(allowed, text)
	})
}

func isName(text string) (string, bool) {
	return text, len(validation.IsDNS1123Subdomain(text)) == 0
}

func isNetwork(text string) (string, bool) {
	prefix, err := netip.ParsePrefix(text)
	return text, err == nil && prefix.Addr().Is4() && prefix == prefix.Masked()
}

func isDevice(text string) (string, bool) {
	return text, text != "" && !strings.ContainsAny(text, " \t,/[]")
}

func isDeviceList(text string) ([]string, bool) {
	devices := strings.Split(text, ",")
	for i := range devices {
		var ok bool
		if devices[i], ok = isDevice(strings.TrimSpace(devices[i])); !ok {
			return nil, false
		}
	}
	return devices, true
}
