package controlplane

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// snapshotClient answers from the context's snapshot where it can, and ends that at a write.
type snapshotClient struct{ client.Client }

func (c snapshotClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if s := snapshotOf(ctx, key.Namespace); s != nil {
		switch into := object.(type) {
		case *corev1.Secret:
			return s.getSecret(ctx, c.Client, key, into)
		case *resourcesv1alpha1.ManagedResource:
			if resource := s.settled(key.Name); resource != nil {
				resource.DeepCopyInto(into)
				return nil
			}
			endSnapshot(ctx)
		}
	}
	return c.Client.Get(ctx, key, object, options...)
}

// List answers only the secrets manager, whose Secrets the snapshot holds completely.
func (c snapshotClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	query := (&client.ListOptions{}).ApplyOptions(options)
	secrets, isSecrets := list.(*corev1.SecretList)
	s := snapshotOf(ctx, query.Namespace)
	if s == nil || !isSecrets || !selectsOnlyKeys(query) {
		return c.Client.List(ctx, list, options...)
	}
	secrets.Items = nil
	for _, key := range s.keys {
		if query.LabelSelector.Matches(labels.Set(key.Labels)) {
			secrets.Items = append(secrets.Items, *key.DeepCopy())
		}
	}
	return nil
}

func selectsOnlyKeys(query *client.ListOptions) bool {
	if query.LabelSelector == nil || query.FieldSelector != nil {
		return false
	}
	identity, _ := query.LabelSelector.RequiresExactMatch(secretsmanager.LabelKeyManagerIdentity)
	return identity == keyManager
}

// Create labels a ManagedResource for later snapshots. The generic actuator takes no labels, but keeps them.
func (c snapshotClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	endSnapshot(ctx)
	if resource, ok := object.(*resourcesv1alpha1.ManagedResource); ok {
		metav1.SetMetaDataLabel(&resource.ObjectMeta, managedresources.LabelKeyOrigin, metalv1alpha1.ExtensionName)
	}
	return c.Client.Create(ctx, object, options...)
}

// Patch drops the empty patch that Gardener sends for each access secret that is as it should be.
func (c snapshotClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if _, isSecret := object.(*corev1.Secret); isSecret {
		if data, err := patch.Data(object); err == nil && string(data) == fmt.Sprintf(`{"metadata":{"resourceVersion":%q}}`, object.GetResourceVersion()) {
			return nil
		}
	}
	endSnapshot(ctx)
	return c.Client.Patch(ctx, object, patch, options...)
}

func (c snapshotClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	endSnapshot(ctx)
	return c.Client.Update(ctx, object, options...)
}

func (c snapshotClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	endSnapshot(ctx)
	return c.Client.Delete(ctx, object, options...)
}
