package audit

import (
	"fmt"

	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
)

const (
	// SecretsIdentity labels the secrets as this extension's.
	SecretsIdentity = "provider-metal-audit"

	caName     = "ca-provider-metal-audit"
	serverName = "metal-audit-server"
	clientName = "metal-audit-client"
)

// SecretConfigs leave it to the secrets manager which CA signs in a rotation: the old one the server's certificate, and
// the new one the client's. Either side may then restart first. Nothing is persisted, as both sides move together.
func SecretConfigs(namespace string) []extensionssecretsmanager.SecretConfigWithOptions {
	signed := []secretsmanager.GenerateOption{secretsmanager.SignedByCA(caName)}
	return []extensionssecretsmanager.SecretConfigWithOptions{
		{Config: &secretsutils.CertificateSecretConfig{Name: caName, CommonName: caName, CertType: secretsutils.CACert}},
		{Options: signed, Config: &secretsutils.CertificateSecretConfig{
			Name: serverName, CommonName: Name, CertType: secretsutils.ServerCert, SkipPublishingCACertificate: true,
			DNSNames: kubernetesutils.DNSNamesForService(Name, namespace),
		}},
		{Options: signed, Config: &secretsutils.CertificateSecretConfig{
			Name: clientName, CommonName: "kube-apiserver", CertType: secretsutils.ClientCert, SkipPublishingCACertificate: true,
		}},
	}
}

// Certificates hold the data of the secrets of SecretConfigs.
type Certificates struct {
	bundle, server, client map[string][]byte
}

// ReadCertificates reads the generated secrets from the secrets manager.
func ReadCertificates(reader secretsmanager.Reader) (c Certificates, err error) {
	for name, data := range map[string]*map[string][]byte{caName: &c.bundle, serverName: &c.server, clientName: &c.client} {
		secret, ok := reader.Get(name)
		if !ok {
			return c, fmt.Errorf("the secrets manager has no secret %s", name)
		}
		*data = secret.Data
	}
	return c, nil
}
