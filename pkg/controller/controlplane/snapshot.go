package controlplane

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// keyManager is the identity of the generic actuator's secrets manager.
const keyManager = metalv1alpha1.ExtensionName + "-controlplane"

// snapshot holds what one reconcile has read of our Secrets and ManagedResources. Gardener's actuator asks for each by
// itself, and for many twice. A snapshot comes from the API server, and serves only until the reconcile first writes or
// waits. A Get of an object that it lacks goes to the API server, so it cannot cause a new key.
type snapshot struct {
	namespace string
	hasEnded  atomic.Bool
	// keys are all Secrets of keyManager.
	keys      []corev1.Secret
	resources map[string]*resourcesv1alpha1.ManagedResource

	mutex   sync.Mutex
	secrets map[string]*corev1.Secret
}

type snapshotKey struct{}

// takeSnapshot returns a context in which a snapshotClient reads from the snapshot.
func takeSnapshot(ctx context.Context, seed client.Reader, namespace string) (context.Context, *snapshot, error) {
	keys, tokens, resources := &corev1.SecretList{}, &corev1.SecretList{}, &resourcesv1alpha1.ManagedResourceList{}
	for _, read := range []struct {
		into   client.ObjectList
		labels client.MatchingLabels
	}{
		{keys, client.MatchingLabels{secretsmanager.LabelKeyManagerIdentity: keyManager}},
		{tokens, client.MatchingLabels{resourcesv1alpha1.ResourceManagerPurpose: resourcesv1alpha1.LabelPurposeTokenRequest}},
		{resources, client.MatchingLabels{managedresources.LabelKeyOrigin: metalv1alpha1.ExtensionName}},
	} {
		if err := seed.List(ctx, read.into, client.InNamespace(namespace), read.labels); err != nil {
			return ctx, nil, fmt.Errorf("reading the control plane's Secrets and ManagedResources: %w", err)
		}
	}

	s := &snapshot{namespace: namespace, keys: keys.Items, secrets: map[string]*corev1.Secret{}, resources: map[string]*resourcesv1alpha1.ManagedResource{}}
	for _, list := range []*corev1.SecretList{keys, tokens} {
		for i, secret := range list.Items {
			s.secrets[secret.Name] = &list.Items[i]
		}
	}
	for i, resource := range resources.Items {
		s.resources[resource.Name] = &resources.Items[i]
	}
	return context.WithValue(ctx, snapshotKey{}, s), s, nil
}

// snapshotOf returns nil unless the context has a snapshot of the namespace that still serves.
func snapshotOf(ctx context.Context, namespace string) *snapshot {
	if s, ok := ctx.Value(snapshotKey{}).(*snapshot); ok && s.namespace == namespace && !s.hasEnded.Load() {
		return s
	}
	return nil
}

func endSnapshot(ctx context.Context) {
	if s, ok := ctx.Value(snapshotKey{}).(*snapshot); ok {
		s.hasEnded.Store(true)
	}
}

// getSecret reads a Secret that no list has brought, and keeps it too.
func (s *snapshot) getSecret(ctx context.Context, seed client.Reader, key client.ObjectKey, into *corev1.Secret) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.secrets[key.Name] == nil {
		secret := &corev1.Secret{}
		if err := seed.Get(ctx, key, secret); err != nil {
			return err
		}
		s.secrets[key.Name] = secret
	}
	s.secrets[key.Name].DeepCopyInto(into)
	return nil
}

// settled returns nil for a ManagedResource that the resource manager still works on, because its reader may be waiting for it.
func (s *snapshot) settled(name string) *resourcesv1alpha1.ManagedResource {
	resource := s.resources[name]
	if resource == nil || health.CheckManagedResource(resource) != nil || health.CheckManagedResourceProgressing(resource) != nil {
		return nil
	}
	return resource
}

// labelResources gives the ManagedResources of an older release or of metal-stack's extension the label by which the next
// snapshot finds them.
func (s *snapshot) labelResources(ctx context.Context, seed client.Client, hasWebhooks bool) error {
	names := []string{genericactuator.ControlPlaneSeedChartResourceName, genericactuator.ControlPlaneShootChartResourceName, localStorageResource}
	if hasWebhooks {
		names = append(names, genericactuator.ShootWebhooksResourceName)
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, managedresources.LabelKeyOrigin, metalv1alpha1.ExtensionName))
	for _, name := range names {
		if s.resources[name] != nil {
			continue
		}
		resource := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
		if err := seed.Patch(ctx, resource, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("labelling ManagedResource %s: %w", name, err)
		}
	}
	return nil
}
