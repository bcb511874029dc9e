package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	components "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

func (a *actuator) apiServerHosts(ctx context.Context, f *facts, cluster *extensionscontroller.Cluster) ([]string, error) {
	hosts, err := f.Shoot.APIServerHosts(ctx, a.seed, cluster)
	if err != nil {
		return nil, err
	}
	// Gardener removes the records of a hibernated shoot, which has no nodes that could miss the policies.
	if len(hosts) == 0 && !f.windingDown {
		return nil, fmt.Errorf("waiting for DNSRecord %s-%s, which tells the firewall where the shoot's API server is", f.Shoot.Name, v1beta1constants.DNSRecordExternalName)
	}
	return hosts, nil
}

// currentSSHKey returns the newest of gardenlet's key pairs; a rotation leaves the previous one beside it.
func (a *actuator) currentSSHKey(ctx context.Context, s *shoot.Shoot) (components.SSHKey, error) {
	if !s.SSHAccess {
		return components.SSHKey{}, nil
	}
	secrets := &corev1.SecretList{}
	if err := a.seed.List(ctx, secrets, client.InNamespace(s.Namespace), client.MatchingLabels{
		secretsmanager.LabelKeyName:            v1beta1constants.SecretNameSSHKeyPair,
		secretsmanager.LabelKeyManagedBy:       secretsmanager.LabelValueSecretsManager,
		secretsmanager.LabelKeyManagerIdentity: v1beta1constants.SecretManagerIdentityGardenlet,
	}); err != nil {
		return components.SSHKey{}, fmt.Errorf("listing the SSH key pairs: %w", err)
	}
	if len(secrets.Items) == 0 {
		return components.SSHKey{}, nil
	}
	issuedAt := func(secret corev1.Secret) int64 {
		seconds, _ := strconv.ParseInt(secret.Labels[secretsmanager.LabelKeyIssuedAtTime], 10, 64)
		return seconds
	}
	newest := slices.MaxFunc(secrets.Items, func(a, b corev1.Secret) int { return cmp.Compare(issuedAt(a), issuedAt(b)) })
	return components.SSHKey{SecretName: newest.Name, PublicKey: string(newest.Data[secretsutils.DataKeySSHAuthorizedKeys])}, nil
}
