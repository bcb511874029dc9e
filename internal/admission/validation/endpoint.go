package validation

import (
	"net/netip"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/httpurl"
)

// CheckEndpoint demands a URL to which paths can be appended. It quotes no URL that may hold a password.
func CheckEndpoint(path *field.Path, endpoint string) field.ErrorList {
	const form = "must have the form http(s)://host[:port][/path]"
	switch _, ok := parseHTTPURL(endpoint); {
	case endpoint == "":
		return field.ErrorList{field.Required(path, form)}
	case strings.ContainsAny(endpoint, "@?#"):
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, form+", without credentials or a query")}
	case !ok || strings.ContainsAny(endpoint, " \"'\\"):
		return field.ErrorList{field.Invalid(path, endpoint, form+", with a port from 1 to 65535")}
	}
	return nil
}

// parseHTTPURL also demands that the host is an IP address or a DNS name.
func parseHTTPURL(text string) (*url.URL, bool) {
	address, ok := httpurl.Parse(text)
	if !ok || strings.HasSuffix(address.Host, ":") {
		return nil, false
	}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil {
		return address, ip.Is4() || strings.HasPrefix(address.Host, "[")
	}
	return address, len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(address.Hostname(), ".")))) == 0
}
