package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	components "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/limits"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
)

func (r *reconciliation) resolveValues(ctx context.Context) error {
	s, err := shoot.ForControlPlane(r.cluster, r.controlPlane)
	if err != nil {
		return err
	}
	lookups, err := r.lookUp(ctx, s)
	if err != nil {
		return err
	}
	if r.values, err = components.NewValues(s, r.options.Config, lookups); err != nil {
		return err
	}
	// Gardener removes the records of a hibernated shoot, which has no nodes that could miss the policies.
	if len(lookups.APIServerHosts) == 0 && !r.phase.IsShuttingDown() {
		return fmt.Errorf("waiting for DNSRecord %s-%s, which tells the firewall where the shoot's API server is", s.Name, v1beta1constants.DNSRecordExternalName)
	}
	return r.resolveLocalStorage(ctx)
}

func (r *reconciliation) lookUp(ctx context.Context, s *shoot.Shoot) (l components.Lookups, err error) {
	l.ShuttingDown = r.phase.IsShuttingDown()
	l.HasDurosVolumes = func(isOffered bool) (bool, error) { return r.hasDurosVolumes(ctx, isOffered) }
	if l.Images, err = r.options.Images.For(s.KubernetesVersion); err != nil {
		return l, err
	}
	if l.NodeCIDR, err = s.NodeCIDR(ctx, r.seed); err != nil {
		return l, err
	}
	if l.SSHKey, err = r.currentSSHKey(ctx, s); err != nil {
		return l, err
	}
	if l.SeedAPIURL, err = seedaccess.URL(ctx, r.seed, r.options.SeedAPIHost); err != nil {
		return l, err
	}
	if l.APIServerHosts, err = s.APIServerHosts(ctx, r.seed, r.cluster); err != nil {
		return l, err
	}
	if s.DisablesDuros() {
		if l.HasDurosSuccessor, err = shoot.GetsExtension(ctx, r.seed, r.cluster, duros.Successor); err != nil {
			return l, err
		}
	}
	// The successor's Duros resource and its classes are not ours to change.
	if !l.HasDurosSuccessor {
		if r.liveDuros, err = duros.Get(ctx, r.seed, s.Namespace); err != nil {
			return l, err
		}
	}
	if !l.ShuttingDown {
		api, err := s.Connect(ctx, r.seed, r.options.Metal, r.controlPlane.Spec.SecretRef)
		if err != nil {
			return l, err
		}
		l.Network = networkReader(ctx, api)
		// metal-ccm and the firewall's policies would follow a refused edit before the Worker sees it.
		verdict, err := limits.Check(ctx, r.seed, api, r.cluster, s)
		return l, cmp.Or(err, errorcode.Configuration(verdict.Refused))
	}
	deployed := &appsv1.Deployment{}
	err = client.IgnoreNotFound(r.seed.Get(ctx, r.key(cloudcontroller.Name), deployed))
	l.DefaultExternalNetwork, l.ReachesStorage = cloudcontroller.DeployedExternalNetwork(deployed), new(r.liveDuros != nil || l.HasDurosSuccessor)
	return l, err
}

// networkReader returns a function that asks metal-api for each network at most once.
func networkReader(ctx context.Context, api *metal.Client) func(id string) (metal.Network, error) {
	known := map[string]metal.Network{}
	return func(id string) (_ metal.Network, err error) {
		if _, ok := known[id]; !ok {
			known[id], err = api.Network(ctx, id)
		}
		return known[id], err
	}
}

// currentSSHKey returns the newest of gardenlet's key pairs; a rotation leaves the previous one beside it.
func (r *reconciliation) currentSSHKey(ctx context.Context, s *shoot.Shoot) (components.SSHKey, error) {
	if !s.SSHAccess {
		return components.SSHKey{}, nil
	}
	secrets := &corev1.SecretList{}
	if err := r.seed.List(ctx, secrets, client.InNamespace(s.Namespace), client.MatchingLabels{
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
