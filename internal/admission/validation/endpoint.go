package validation

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkEndpoint demands a URL to which paths can be appended.
func (r *Report) checkEndpoint(path *field.Path, endpoint string) {
	const form = "must have the form http(s)://host[:port][/path]"
	switch _, ok := parseHTTPURL(endpoint); {
	case endpoint == "":
		r.Add(field.Required(path, form))
	case strings.ContainsAny(endpoint, "@?#"):
		// Not quoted, as it may hold a password.
		r.Add(field.Invalid(path, field.OmitValueType{}, form+", without credentials or a query"))
	case !ok || strings.ContainsAny(endpoint, " \"'\\"):
		r.Add(field.Invalid(path, endpoint, form+", with a port from 1 to 65535"))
	}
}

// parseHTTPURL is stricter than url.Parse about the scheme, the host and the port.
func parseHTTPURL(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, false
	}
	if address.Port() != "" || strings.HasSuffix(address.Host, ":") {
		if port, err := strconv.ParseUint(address.Port(), 10, 16); err != nil || port == 0 {
			return nil, false
		}
	}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil {
		return address, ip.Is4() || strings.HasPrefix(address.Host, "[")
	}
	return address, len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(address.Hostname(), ".")))) == 0
}
