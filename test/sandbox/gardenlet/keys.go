package gardenlet

import (
	"crypto/rsa"
	"io"

	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
)

// Gardener's keys of 3072 and 4096 bits take seconds for each shoot. The provider, in its own process, keeps them.
func init() {
	secretsutils.GenerateKey = func(random io.Reader, _ int) (*rsa.PrivateKey, error) { return rsa.GenerateKey(random, 2048) }
}
