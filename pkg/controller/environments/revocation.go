package environments

import (
	"context"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// revoke removes from our bindings all subjects that are not granted. It goes on after the failures that it returns by namespace.
func (r *revoker) revoke(ctx context.Context, object *extensionsv1alpha1.Extension, granted environments.Grants) (map[string][]error, error) {
	r.enforced.Delete(object.Namespace)
	inShoot, err := shoot.NewClient(ctx, r.seed, object.Namespace)
	if err != nil {
		return nil, err
	}
	pass, failures := revocation{shoot: inShoot, events: events.For(r.recorder, object), granted: granted}, map[string][]error{}
	for _, name := range environments.BindingNames() {
		bindings := &rbacv1.RoleBindingList{}
		if err := inShoot.List(ctx, bindings, client.MatchingFields{metav1.ObjectNameField: name}); err != nil {
			return nil, fmt.Errorf("listing the shoot's RoleBindings: %w", err)
		}
		for _, binding := range bindings.Items {
			if !isOurs(&binding) {
				continue
			}
			if err := pass.restrict(ctx, &binding); err != nil {
				failures[binding.Namespace] = append(failures[binding.Namespace], err)
			}
		}
	}
	if len(failures) == 0 {
		r.enforced.Store(object.Namespace, granted)
	}
	return failures, nil
}

// revocation is one pass over a shoot's bindings.
type revocation struct {
	shoot   client.Client
	events  events.Recorder
	granted environments.Grants
}

// restrict empties a binding and does not delete it, because one that a finalizer holds still grants.
func (r revocation) restrict(ctx context.Context, binding *rbacv1.RoleBinding) error {
	before := binding.DeepCopy()
	if binding.Name != environments.AdminsBinding {
		return r.write(ctx, before, binding, r.granted.Restrict(binding))
	}
	pending := r.noteRemovedAdmins(binding)
	if err := r.write(ctx, before, binding, r.granted.Restrict(binding)); err != nil || pending.isDone() {
		return err
	}
	before = binding.DeepCopy()
	err := r.cleanUp(ctx, binding.Namespace, &pending)
	pending.noteIn(binding)
	return errors.Join(err, r.write(ctx, before, binding, nil))
}

// write patches a binding if it has changed, and reports the subjects that it has lost.
func (r revocation) write(ctx context.Context, before, binding *rbacv1.RoleBinding, removed []string) error {
	if equality.Semantic.DeepEqual(before, binding) {
		return nil
	}
	// Our field manager would make another's binding ours, and so have it deleted.
	owner := client.FieldOwner(revocationManager)
	if isOurs(before) {
		owner = fieldManager
	}
	if err := r.shoot.Patch(ctx, binding, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), owner); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("revoking access in RoleBinding %s/%s: %w", binding.Namespace, binding.Name, err))
	}
	if len(removed) > 0 {
		r.events.Record(events.EnvironmentRevoked, binding.Namespace+"."+binding.Name, "Removed %q from the RoleBinding %s/%s", removed, binding.Namespace, binding.Name)
	}
	return nil
}
