package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const seedAPIConfigMap = "seed-api-server"

type seedFacts struct {
	shoot                  *shoot.Shoot
	images                 images.Set
	sshKey                 sshKey
	seedAPIURL             string
	defaultExternalNetwork string
}

// sshKey is empty when SSH access is off.
type sshKey struct {
	secretName string
	publicKey  string
}

func (p *valuesProvider) gatherSeedFacts(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (facts seedFacts, err error) {
	if facts.shoot, err = shoot.ForControlPlane(cluster, controlPlane); err != nil {
		return facts, err
	}
	if facts.images, err = p.options.Images.For(cluster.Shoot.Spec.Kubernetes.Version); err != nil {
		return facts, err
	}
	if facts.sshKey, err = p.currentSSHKey(ctx, facts.shoot); err != nil {
		return facts, err
	}
	if facts.seedAPIURL, err = p.seedAPIURL(ctx); err != nil {
		return facts, err
	}
	facts.defaultExternalNetwork, err = p.defaultExternalNetwork(ctx, facts.shoot, controlPlane, cluster)
	return facts, err
}

// defaultExternalNetwork keeps the deployed choice for a shoot that is winding down, which metal-api must not hold up.
func (p *valuesProvider) defaultExternalNetwork(ctx context.Context, s *shoot.Shoot, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (string, error) {
	if cluster.Shoot.DeletionTimestamp != nil || extensionscontroller.IsHibernationEnabled(cluster) {
		deployed := &appsv1.Deployment{}
		err := p.seed.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: cloudcontroller.Name}, deployed)
		return cloudcontroller.DeployedExternalNetwork(deployed), client.IgnoreNotFound(err)
	}
	api, err := s.Connect(ctx, p.seed, p.options.Metal, controlPlane.Spec.SecretRef)
	if err != nil {
		return "", err
	}
	return cloudcontroller.DefaultExternalNetwork(s, func(id string) (metal.Network, error) { return api.Network(ctx, id) })
}

// currentSSHKey returns the newest of gardenlet's key pairs; a rotation leaves the previous one beside it.
func (p *valuesProvider) currentSSHKey(ctx context.Context, s *shoot.Shoot) (sshKey, error) {
	if !s.SSHAccess {
		return sshKey{}, nil
	}
	secrets := &corev1.SecretList{}
	if err := p.seed.List(ctx, secrets, client.InNamespace(s.Namespace), client.MatchingLabels{
		secretsmanager.LabelKeyName:            v1beta1constants.SecretNameSSHKeyPair,
		secretsmanager.LabelKeyManagedBy:       secretsmanager.LabelValueSecretsManager,
		secretsmanager.LabelKeyManagerIdentity: v1beta1constants.SecretManagerIdentityGardenlet,
	}); err != nil {
		return sshKey{}, fmt.Errorf("listing the SSH key pairs: %w", err)
	}
	if len(secrets.Items) == 0 {
		return sshKey{}, nil
	}
	issuedAt := func(secret corev1.Secret) int64 {
		seconds, _ := strconv.ParseInt(secret.Labels[secretsmanager.LabelKeyIssuedAtTime], 10, 64)
		return seconds
	}
	newest := slices.MaxFunc(secrets.Items, func(a, b corev1.Secret) int { return cmp.Compare(issuedAt(a), issuedAt(b)) })
	return sshKey{secretName: newest.Name, publicKey: string(newest.Data[secretsutils.DataKeySSHAuthorizedKeys])}, nil
}

// seedAPIURL returns the seed's API server as a firewall reaches it. An IP in our own environment is a Service's,
// which no firewall can reach.
func (p *valuesProvider) seedAPIURL(ctx context.Context) (string, error) {
	published := &corev1.ConfigMap{}
	if err := p.seed.Get(ctx, client.ObjectKey{Namespace: v1beta1constants.GardenNamespace, Name: seedAPIConfigMap}, published); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("reading the seed's address: %w", err)
	}
	if url := strings.TrimSpace(published.Data["url"]); url != "" {
		return url, nil
	}
	if _, err := netip.ParseAddr(p.options.SeedAPIHost); err != nil && p.options.SeedAPIHost != "" {
		return "https://" + p.options.SeedAPIHost, nil
	}
	return "", fmt.Errorf("firewalls need an address of the seed's API server: put it into the key url of ConfigMap %s/%s in the seed",
		v1beta1constants.GardenNamespace, seedAPIConfigMap)
}
