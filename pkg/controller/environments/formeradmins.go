package environments

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// annotationGranted on the admins' binding lists the groups that the Shoot has put there. Any other subject is drift.
	annotationGranted = metalv1alpha1.GroupName + "/granted-groups"
	// annotationPending on that binding holds a cleanup.
	annotationPending = metalv1alpha1.GroupName + "/pending-revocation"
	// annotationRevoked on the namespace holds the time at which an admin group was last removed.
	annotationRevoked = metalv1alpha1.GroupName + "/admins-revoked"

	// revocationManager writes to objects without making them ours.
	revocationManager = fieldManager + "-revocation"
)

// cleanup is what remains to be done after the removal of admin groups.
type cleanup struct {
	Time metav1.Time `json:"time"`
	// Groups may still be in other bindings, and Accounts still have their old tokens.
	Groups   []string `json:"groups,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
}

func (c cleanup) isDone() bool { return len(c.Groups)+len(c.Accounts) == 0 }

func (c cleanup) noteIn(binding *rbacv1.RoleBinding) {
	if c.isDone() {
		delete(binding.Annotations, annotationPending)
		return
	}
	text, _ := json.Marshal(c) // Strings and a time always encode.
	metav1.SetMetaDataAnnotation(&binding.ObjectMeta, annotationPending, string(text))
}

func groupsIn(binding *rbacv1.RoleBinding) sets.Set[string] {
	groups := sets.New[string]()
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.GroupKind {
			groups.Insert(subject.Name)
		}
	}
	return groups
}

func recordGranted(binding *rbacv1.RoleBinding, groups sets.Set[string]) {
	text, _ := json.Marshal(sets.List(groups)) // Strings always encode.
	metav1.SetMetaDataAnnotation(&binding.ObjectMeta, annotationGranted, string(text))
}

// noteRemovedAdmins moves the groups that the Shoot no longer grants from the binding's record into its cleanup.
func (r revocation) noteRemovedAdmins(binding *rbacv1.RoleBinding) (pending cleanup) {
	_ = json.Unmarshal([]byte(binding.Annotations[annotationPending]), &pending) // Most bindings have none.
	var recorded []string
	if json.Unmarshal([]byte(binding.Annotations[annotationGranted]), &recorded) != nil {
		// An earlier version kept no record.
		recorded = sets.List(groupsIn(binding))
	}
	former, current := sets.New(recorded...), sets.New(r.granted[binding.Namespace].AdminGroups...)
	if removed := former.Difference(current); removed.Len() > 0 {
		pending = cleanup{Time: metav1.Now(), Groups: sets.List(removed.Insert(pending.Groups...)), Accounts: r.granted.OwnAccounts(binding.Namespace)}
		pending.noteIn(binding)
		recordGranted(binding, former.Intersection(current))
	}
	return pending
}

// cleanUp takes out of pending what it has done. An account that is not ours stays there, since a team can make it ours again.
func (r revocation) cleanUp(ctx context.Context, namespace string, pending *cleanup) error {
	var (
		errs      []error
		remaining []string
	)
	for _, name := range pending.Accounts {
		if !slices.Contains(r.granted.OwnAccounts(namespace), name) {
			continue
		}
		renewed, err := r.renewAccount(ctx, client.ObjectKey{Namespace: namespace, Name: name})
		if err != nil {
			errs = append(errs, fmt.Errorf("renewing ServiceAccount %s/%s: %w", namespace, name, err))
		}
		if !renewed {
			remaining = append(remaining, name)
		}
	}
	pending.Accounts = remaining
	err := errors.Join(r.unbind(ctx, namespace, *pending), r.markNamespace(ctx, namespace, pending.Time))
	if err == nil {
		pending.Groups = nil
	}
	return errors.Join(append(errs, err)...)
}

// renewAccount replaces a pipeline's account with its copy. That ends all its tokens, which a former admin may have taken along.
func (r revocation) renewAccount(ctx context.Context, key client.ObjectKey) (tokensEnded bool, err error) {
	old := &corev1.ServiceAccount{}
	if err := r.shoot.Get(ctx, key, old); err != nil || !isOurs(old) {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	if err := r.shoot.Delete(ctx, old, client.Preconditions{UID: &old.UID}); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	renewed := old.DeepCopy()
	// With its managed fields the copy stays ours, and what the team has added stays theirs.
	renewed.ObjectMeta = metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name, Labels: old.Labels, Annotations: old.Annotations, ManagedFields: old.ManagedFields}
	// A finalizer may hold the old account. The API server refuses its tokens a minute after the deletion anyway.
	return true, client.IgnoreAlreadyExists(r.shoot.Create(ctx, renewed, client.FieldOwner(fieldManager)))
}

// unbind takes the removed groups out of the bindings that the Shoot does not list, and the accounts that have kept their
// tokens out of the pipelines' binding.
func (r revocation) unbind(ctx context.Context, namespace string, pending cleanup) error {
	environment, ok := r.granted[namespace]
	if !ok {
		// A removed environment no longer says which bindings are the cluster admins'.
		return nil
	}
	bindings := &rbacv1.RoleBindingList{}
	if err := r.shoot.List(ctx, bindings, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the RoleBindings in %s: %w", namespace, err)
	}
	var errs []error
	for _, binding := range bindings.Items {
		before := binding.DeepCopy()
		removed := environments.RemoveSubjects(&binding, func(subject rbacv1.Subject) bool {
			if isOwnBinding(before) {
				return subject.Kind == rbacv1.ServiceAccountKind && subject.Namespace == namespace && slices.Contains(pending.Accounts, subject.Name)
			}
			return subject.Kind == rbacv1.GroupKind && slices.Contains(pending.Groups, subject.Name) &&
				!slices.Contains(environment.AdminGroups, subject.Name) && !slices.Contains(environment.AllowedRoleBindings, binding.Name)
		})
		errs = append(errs, r.write(ctx, before, &binding, removed))
	}
	return errors.Join(errs...)
}

// markNamespace keeps the time for checkTokenSecrets. The admins' binding would not do, since it goes with the last group.
func (r revocation) markNamespace(ctx context.Context, name string, revoked metav1.Time) error {
	namespace := &corev1.Namespace{}
	err := r.shoot.Get(ctx, client.ObjectKey{Name: name}, namespace)
	if err == nil && isOurs(namespace) {
		patch := client.MergeFrom(namespace.DeepCopy())
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, annotationRevoked, revoked.UTC().Format(time.RFC3339))
		err = r.shoot.Patch(ctx, namespace, patch, client.FieldOwner(revocationManager))
	}
	if err != nil {
		return fmt.Errorf("noting the revocation in Namespace %s: %w", name, err)
	}
	return nil
}
