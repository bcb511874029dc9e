package metal

import (
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Credentials hold either an HMAC key or a token.
type Credentials struct {
	HMAC string
	// HMACType names the role that the key belongs to. Empty means Metal-Admin.
	HMACType string
	Token    string
}

// ReadCredentials takes the credentials from a secret's data.
func ReadCredentials(secretData map[string][]byte) (Credentials, error) {
	credentials := Credentials{
		// Not trimmed: metal-ccm and firewall-controller-manager sign with the key exactly as it is stored.
		HMAC:  string(secretData[metalv1alpha1.SecretKeyHMAC]),
		Token: strings.TrimSpace(string(secretData[metalv1alpha1.SecretKeyToken])),
	}
	if (credentials.HMAC == "") == (credentials.Token == "") {
		return Credentials{}, errorcode.Configurationf("the credentials secret must hold exactly one of %s and %s",
			metalv1alpha1.SecretKeyHMAC, metalv1alpha1.SecretKeyToken)
	}
	return credentials, nil
}
