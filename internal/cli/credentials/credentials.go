// Package credentials gives the commands their access to metal-api.
package credentials

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// metal-ccm reads the same variables.
const (
	envHMAC     = "METAL_AUTH_HMAC"
	envHMACType = "METAL_AUTH_HMAC_AUTH_TYPE"
	envToken    = "METAL_AUTH_TOKEN"
)

// FromEnv reads the environment. Its errors quote no value.
func FromEnv(getenv func(string) string) (metal.Credentials, error) {
	credentials := metal.Credentials{HMAC: getenv(envHMAC), HMACType: getenv(envHMACType), Token: strings.TrimSpace(getenv(envToken))}
	if (credentials.HMAC == "") == (credentials.Token == "") {
		return metal.Credentials{}, fmt.Errorf("set exactly one of the environment variables %s and %s", envHMAC, envToken)
	}
	if types := []string{"Metal-View", "Metal-Edit", "Metal-Admin"}; credentials.HMACType != "" && !slices.Contains(types, credentials.HMACType) {
		return metal.Credentials{}, fmt.Errorf("%s must be one of %s", envHMACType, strings.Join(types, ", "))
	}
	return credentials, nil
}
