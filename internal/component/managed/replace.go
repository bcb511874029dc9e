package managed

import (
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Replace calls write, which creates or updates a ManagedResource that holds private keys. It then deletes the secret with
// the former content, which would otherwise wait for hours to be collected. It returns the secret's name if that is new.
func Replace(ctx context.Context, seed client.Client, key client.ObjectKey, write func() error) (newContent string, err error) {
	before, after := &resourcesv1alpha1.ManagedResource{}, &resourcesv1alpha1.ManagedResource{}
	if err := seed.Get(ctx, key, before); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	if err := write(); err != nil {
		return "", err
	}
	if err := seed.Get(ctx, key, after); err != nil || slices.Equal(before.Spec.SecretRefs, after.Spec.SecretRefs) {
		return "", err
	}
	for _, former := range before.Spec.SecretRefs {
		if err := seed.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: former.Name}}); client.IgnoreNotFound(err) != nil {
			return "", err
		}
	}
	return after.Spec.SecretRefs[0].Name, nil
}
