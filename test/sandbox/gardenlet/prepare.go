package gardenlet

import (
	"context"
	"errors"
	"maps"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/extensions"
	"github.com/gardener/gardener/pkg/utils/gardener/tokenrequest"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sshKeyBits is the size of every key that the sandbox generates. See keys.go.
const sshKeyBits = 2048

// prepare opens every flow: it hands the garden's current state to the seed.
func (s *Shoot) prepare(ctx context.Context, operation gardencorev1beta1.LastOperationType) error {
	m := s.Manifests()
	if err := m.Complete(); err != nil {
		return err
	}
	if err := m.Redirect(s.metal.URL()); err != nil {
		return err
	}
	now := metav1.Now()
	m.Shoot.DeletionTimestamp = nil
	if operation == gardencorev1beta1.LastOperationTypeDelete {
		m.Shoot.DeletionTimestamp = &now
	}
	m.Shoot.Status.ObservedGeneration = m.Shoot.Generation
	m.Shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{
		Type: operation, State: gardencorev1beta1.LastOperationStateProcessing, LastUpdateTime: now,
	}
	s.store(m)

	if err := s.syncCluster(ctx); err != nil {
		return err
	}
	// Nothing can be created in a namespace that an earlier deletion has got to.
	if terminating, err := s.labelNamespace(ctx); terminating || err != nil {
		return err
	}
	if err := errors.Join(s.deployCloudProviderSecret(ctx), s.deployReferencedResources(ctx)); err != nil {
		return err
	}
	if operation == gardencorev1beta1.LastOperationTypeRestore {
		if err := s.restoreSecrets(ctx); err != nil {
			return err
		}
	}
	return s.generateSecrets(ctx)
}

func (s *Shoot) recordSuccess(ctx context.Context) error {
	return s.amend(ctx, func(shoot *gardencorev1beta1.Shoot) {
		last := shoot.Status.LastOperation
		last.State, last.Progress, last.LastUpdateTime = gardencorev1beta1.LastOperationStateSucceeded, 100, metav1.Now()
	})
}

// amend changes the Shoot as gardenlet does, and writes the result into the Cluster resource at once.
func (s *Shoot) amend(ctx context.Context, edit func(*gardencorev1beta1.Shoot)) error {
	m := s.Manifests()
	edit(m.Shoot)
	s.store(m)
	return s.syncCluster(ctx)
}

func (s *Shoot) syncCluster(ctx context.Context) error {
	return extensions.SyncClusterResourceToSeed(ctx, s.seed.Client, s.Namespace, s.manifests.Shoot, s.manifests.CloudProfile, s.seed.Object())
}

func (s *Shoot) labelNamespace(ctx context.Context) (terminating bool, err error) {
	shoot, seedType := s.manifests.Shoot, s.seed.Object().Spec.Provider.Type
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	_, err = controllerutils.GetAndCreateOrMergePatch(ctx, s.seed.Client, namespace, func() error {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, v1beta1constants.ShootUID, string(shoot.UID))
		for key, value := range map[string]string{
			v1beta1constants.GardenRole:              v1beta1constants.GardenRoleShoot,
			v1beta1constants.LabelSeedProvider:       seedType,
			v1beta1constants.LabelBackupProvider:     seedType,
			v1beta1constants.LabelShootProvider:      shoot.Spec.Provider.Type,
			v1beta1constants.LabelNetworkingProvider: *shoot.Spec.Networking.Type,
		} {
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, key, value)
		}
		maps.DeleteFunc(namespace.Labels, func(key, _ string) bool { return strings.HasPrefix(key, v1beta1constants.LabelExtensionPrefix) })
		for _, extension := range shoot.Spec.Extensions {
			if !ptr.Deref(extension.Disabled, false) {
				namespace.Labels[v1beta1constants.LabelExtensionPrefix+extension.Type] = "true"
			}
		}
		return nil
	})
	return namespace.DeletionTimestamp != nil, err
}

func (s *Shoot) deployCloudProviderSecret(ctx context.Context) error {
	secret := &corev1.Secret{ObjectMeta: s.meta(v1beta1constants.SecretNameCloudProvider)}
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.seed.Client, secret, func() error {
		secret.Labels = map[string]string{v1beta1constants.GardenerPurpose: v1beta1constants.SecretNameCloudProvider}
		secret.Data = s.manifests.Secret.DeepCopy().Data
		return nil
	})
	return err
}

func (s *Shoot) deployReferencedResources(ctx context.Context) (err error) {
	for _, resource := range s.manifests.Resources {
		meta := s.meta(v1beta1constants.ReferencedResourcesPrefix + resource.GetName())
		switch resource := resource.(type) {
		case *corev1.Secret:
			copied := &corev1.Secret{ObjectMeta: meta}
			_, err = controllerutils.GetAndCreateOrMergePatch(ctx, s.seed.Client, copied, func() error { copied.Data = resource.Data; return nil })
		case *corev1.ConfigMap:
			copied := &corev1.ConfigMap{ObjectMeta: meta}
			_, err = controllerutils.GetAndCreateOrMergePatch(ctx, s.seed.Client, copied, func() error { copied.Data = resource.Data; return nil })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Shoot) generateSecrets(ctx context.Context) (err error) {
	if s.secrets, err = s.seed.NewSecretsManager(ctx, s.Namespace, rotationTimes(s.manifests.Shoot)); err != nil {
		return err
	}
	if err := s.generateCA(ctx, v1beta1constants.SecretNameCACluster, "kubernetes"); err != nil {
		return err
	}
	if err := s.generateSSHKeyPair(ctx); err != nil {
		return err
	}

	kubeconfig, err := tokenrequest.GenerateGenericTokenKubeconfig(ctx, s.secrets, s.Namespace, v1beta1constants.DeploymentNameKubeAPIServer)
	if err != nil {
		return err
	}
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	_, err = controllerutils.GetAndCreateOrMergePatch(ctx, s.seed.Client, cluster, func() error {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1beta1constants.AnnotationKeyGenericTokenKubeconfigSecretName, kubeconfig.Name)
		return nil
	})
	return err
}

func (s *Shoot) generateCA(ctx context.Context, name, commonName string) error {
	options := []secretsmanager.GenerateOption{secretsmanager.Persist(), secretsmanager.Rotate(secretsmanager.KeepOld)}
	if v1beta1helper.GetShootCARotationPhase(s.manifests.Shoot.Status.Credentials) == gardencorev1beta1.RotationCompleting {
		options = append(options, secretsmanager.IgnoreOldSecrets())
	}
	_, err := s.secrets.Generate(ctx, &secretsutils.CertificateSecretConfig{Name: name, CommonName: commonName, CertType: secretsutils.CACert}, options...)
	return err
}

// generateSSHKeyPair generates the key pair, or removes it if the shoot has turned SSH access off.
func (s *Shoot) generateSSHKeyPair(ctx context.Context) error {
	if !v1beta1helper.ShootEnablesSSHAccess(s.manifests.Shoot) {
		return s.seed.Client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(s.Namespace), client.MatchingLabels{
			secretsmanager.LabelKeyName:            v1beta1constants.SecretNameSSHKeyPair,
			secretsmanager.LabelKeyManagerIdentity: v1beta1constants.SecretManagerIdentityGardenlet,
		})
	}
	_, err := s.secrets.Generate(ctx, &secretsutils.RSASecretConfig{Name: v1beta1constants.SecretNameSSHKeyPair, Bits: sshKeyBits, UsedForSSH: true},
		secretsmanager.Persist(), secretsmanager.Rotate(secretsmanager.KeepOld))
	return err
}

// sshPublicKey is nil for a shoot without SSH access.
func (s *Shoot) sshPublicKey() []byte {
	secret, found := s.secrets.Get(v1beta1constants.SecretNameSSHKeyPair)
	if !found {
		return nil
	}
	return secret.Data[secretsutils.DataKeySSHAuthorizedKeys]
}

// caBundle is what clients of the shoot's API server trust.
func (s *Shoot) caBundle() []byte {
	bundle, _ := s.secrets.Get(v1beta1constants.SecretNameCACluster) // prepare has generated it.
	return bundle.Data[secretsutils.DataKeyCertificateBundle]
}
