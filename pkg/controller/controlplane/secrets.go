package controlplane

import (
	"fmt"

	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
)

const caControlPlane = "ca-provider-metal-controlplane"

// secretConfigs must stay as they are. The secrets manager replaces a secret whose settings change, and deletes one
// that leaves this list.
func secretConfigs(namespace string) []extensionssecretsmanager.SecretConfigWithOptions {
	return []extensionssecretsmanager.SecretConfigWithOptions{
		authority(caControlPlane),
		signedBy(caControlPlane, secretsutils.CertificateSecretConfig{
			Name:                        cloudcontroller.ServerSecretName,
			CommonName:                  cloudcontroller.Name,
			DNSNames:                    kubernetesutils.DNSNamesForService(cloudcontroller.Name, namespace),
			CertType:                    secretsutils.ServerCert,
			SkipPublishingCACertificate: true,
		}),
		signedBy(caControlPlane, secretsutils.CertificateSecretConfig{
			Name:       firewallmanager.Name,
			CommonName: firewallmanager.Name,
			DNSNames:   kubernetesutils.DNSNamesForService(firewallmanager.Name, namespace),
			CertType:   secretsutils.ServerCert,
		}),
	}
}

func authority(name string) extensionssecretsmanager.SecretConfigWithOptions {
	return extensionssecretsmanager.SecretConfigWithOptions{
		Config:  &secretsutils.CertificateSecretConfig{Name: name, CommonName: name, CertType: secretsutils.CACert},
		Options: []secretsmanager.GenerateOption{secretsmanager.Persist()},
	}
}

func signedBy(ca string, config secretsutils.CertificateSecretConfig) extensionssecretsmanager.SecretConfigWithOptions {
	return extensionssecretsmanager.SecretConfigWithOptions{
		Config:  &config,
		Options: []secretsmanager.GenerateOption{secretsmanager.SignedByCA(ca, secretsmanager.UseCurrentCA)},
	}
}

func shootAccessSecrets(namespace string) []*gardenerutils.AccessSecret {
	return []*gardenerutils.AccessSecret{
		gardenerutils.NewShootAccessSecret(cloudcontroller.Name, namespace),
		gardenerutils.NewShootAccessSecret(firewallmanager.Name, namespace),
	}
}

// generatedSecrets holds the secrets of secretConfigs by name. A CA stands for its bundle.
type generatedSecrets map[string]*corev1.Secret

func readGeneratedSecrets(reader secretsmanager.Reader, namespace string) (generatedSecrets, error) {
	secrets := generatedSecrets{}
	for _, config := range secretConfigs(namespace) {
		name := config.Config.GetName()
		secret, ok := reader.Get(name)
		if !ok {
			return nil, fmt.Errorf("the secrets manager has no secret %s", name)
		}
		secrets[name] = secret
	}
	return secrets, nil
}

func (g generatedSecrets) caBundle(ca string) []byte {
	return g[ca].Data[secretsutils.DataKeyCertificateBundle]
}
