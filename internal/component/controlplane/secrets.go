package controlplane

import (
	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/droptailer"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
)

const (
	caControlPlane = "ca-provider-metal-controlplane"
	caMetalLB      = "ca-provider-metal-metallb-webhook"
	caDroptailer   = "ca-provider-metal-droptailer"

	metalLBWebhookCertificate = "metallb-webhook-cert"
)

// SecretConfigs must stay as they are. The secrets manager replaces a secret whose settings change, and deletes one
// that leaves this list.
func SecretConfigs(namespace string) []extensionssecretsmanager.SecretConfigWithOptions {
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
		authority(caMetalLB),
		signedBy(caMetalLB, secretsutils.CertificateSecretConfig{
			Name:         metalLBWebhookCertificate,
			CommonName:   metallb.WebhookHost,
			DNSNames:     []string{metallb.WebhookHost},
			Organization: []string{"metallb"},
			CertType:     secretsutils.ServerCert,
		}),
		authority(caDroptailer),
		droptailerCertificate(droptailer.ServerSecretName, secretsutils.ServerCert),
		droptailerCertificate(droptailer.ClientSecretName, secretsutils.ClientCert),
	}
}

func droptailerCertificate(name string, certType secretsutils.CertType) extensionssecretsmanager.SecretConfigWithOptions {
	return signedBy(caDroptailer, secretsutils.CertificateSecretConfig{
		Name:         name,
		CommonName:   droptailer.Name,
		DNSNames:     []string{droptailer.Name},
		Organization: []string{name},
		CertType:     certType,
	})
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

// ShootAccessSecrets are the tokens with which the components in the seed reach the shoot.
func ShootAccessSecrets(namespace string) []*gardenerutils.AccessSecret {
	return []*gardenerutils.AccessSecret{
		gardenerutils.NewShootAccessSecret(cloudcontroller.Name, namespace),
		gardenerutils.NewShootAccessSecret(firewallmanager.Name, namespace),
		gardenerutils.NewShootAccessSecret(duros.Name, namespace),
	}
}
