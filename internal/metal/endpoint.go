package metal

import (
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/httpurl"
)

// CanonicalEndpoint returns the part of an endpoint that the client uses, which has no password and no query.
// It is empty for an endpoint that is no URL.
func CanonicalEndpoint(endpoint string) string {
	address, ok := httpurl.Parse(strings.TrimSpace(endpoint))
	if !ok {
		return ""
	}
	return address.Scheme + "://" + address.Host + strings.TrimRight(address.EscapedPath(), "/")
}

// InstallationLabel names a metal-api in metrics by its canonical endpoint without the scheme.
func InstallationLabel(endpoint string) string {
	_, hostAndPath, _ := strings.Cut(CanonicalEndpoint(endpoint), "://")
	return excerpt.Of(hostAndPath, maxInstallationLength)
}
