package audit

import (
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
