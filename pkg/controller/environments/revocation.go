package environments

import (
	"context"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// revoke removes from our bindings all subjects that are not granted. It goes on after a failure.
func (r *revoker) revoke(ctx context.Context, object *extensionsv1alpha1.Extension, granted environments.Grants) error {
	r.enforced.Delete(object.Namespace)
	inShoot, err := shoot.NewClient(ctx, r.seed, object.Namespace)
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range environments.BindingNames() {
		bindings := &rbacv1.RoleBindingList{}
		if err := inShoot.List(ctx, bindings, client.MatchingFields{metav1.ObjectNameField: name}); err != nil {
			return fmt.Errorf("listing the shoot's RoleBindings: %w", err)
		}
		for _, binding := range bindings.Items {
			if isOurs(&binding) {
				errs = append(errs, restrictBinding(ctx, inShoot, events.For(r.recorder, object), &binding, granted))
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	r.enforced.Store(object.Namespace, granted)
	return nil
}

// restrictBinding empties a binding and does not delete it, because one that a finalizer holds still grants.
func restrictBinding(ctx context.Context, inShoot client.Client, recorder events.Recorder, binding *rbacv1.RoleBinding, granted environments.Grants) error {
	patch, namespace := client.MergeFromWithOptions(binding.DeepCopy(), client.MergeFromWithOptimisticLock{}), binding.Namespace
	removed := granted.Restrict(binding)
	if len(removed) == 0 {
		return nil
	}
	if err := inShoot.Patch(ctx, binding, patch, client.FieldOwner(fieldManager)); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("revoking access in RoleBinding %s/%s: %w", namespace, binding.Name, err))
	}
	recorder.Record(events.EnvironmentRevoked, namespace+"."+binding.Name, "Removed %q from the RoleBinding %s/%s", removed, namespace, binding.Name)
	if binding.Name != environments.AdminsBinding {
		return nil
	}
	var errs []error
	for _, name := range granted.OwnAccounts(namespace) {
		if err := renewAccount(ctx, inShoot, client.ObjectKey{Namespace: namespace, Name: name}); err != nil {
			recorder.Warn(events.EnvironmentFailed, namespace+"."+name, "The ServiceAccount %s/%s may have kept its tokens. Delete it to end them: %v", namespace, name, err)
			errs = append(errs, fmt.Errorf("renewing ServiceAccount %s/%s: %w", namespace, name, err))
		}
	}
	return errors.Join(errs...)
}

// renewAccount replaces a pipeline's account with its copy. That ends all its tokens, which a former admin may have taken along.
func renewAccount(ctx context.Context, inShoot client.Client, key client.ObjectKey) error {
	old := &corev1.ServiceAccount{}
	if err := inShoot.Get(ctx, key, old); err != nil || !isOurs(old) {
		return client.IgnoreNotFound(err)
	}
	if err := inShoot.Delete(ctx, old, client.Preconditions{UID: &old.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	renewed := old.DeepCopy()
	// With its managed fields the copy stays ours, and what the team has added stays theirs.
	renewed.ObjectMeta = metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name, Labels: old.Labels, Annotations: old.Annotations, ManagedFields: old.ManagedFields}
	return inShoot.Create(ctx, renewed, client.FieldOwner(fieldManager))
}
