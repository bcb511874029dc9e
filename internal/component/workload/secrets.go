package workload

import (
	"fmt"

	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"
)

// Secrets holds generated secrets by the names of their configurations. A CA's name leads to its bundle.
type Secrets map[string]*corev1.Secret

// ReadSecrets takes the secrets of the configurations from the secrets manager.
func ReadSecrets(reader secretsmanager.Reader, configs []extensionssecretsmanager.SecretConfigWithOptions) (Secrets, error) {
	secrets := Secrets{}
	for _, config := range configs {
		name := config.Config.GetName()
		secret, ok := reader.Get(name)
		if !ok {
			return nil, fmt.Errorf("the secrets manager has no secret %s", name)
		}
		secrets[name] = secret
	}
	return secrets, nil
}

// CABundle returns the certificates of a CA. During a rotation there are two.
func (s Secrets) CABundle(ca string) []byte {
	return s[ca].Data[secretsutils.DataKeyCertificateBundle]
}
