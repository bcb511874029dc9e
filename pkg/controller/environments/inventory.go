package environments

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// fieldManager marks an object as ours. A label would not do: it is copied along, and can be taken off.
	fieldManager = metalv1alpha1.EnvironmentsExtensionType

	namespaceKind = "Namespace"
	pageSize      = 500
)

// kinds are all that we create, in the order of their removal: what grants access goes before what restricts it.
func kinds() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{
		rbacv1.SchemeGroupVersion.WithKind("RoleBinding"),
		corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
		corev1.SchemeGroupVersion.WithKind("Service"),
		firewallv1.GroupVersion.WithKind("ClusterwideNetworkPolicy"),
		networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"),
		corev1.SchemeGroupVersion.WithKind("LimitRange"),
		corev1.SchemeGroupVersion.WithKind("ResourceQuota"),
		corev1.SchemeGroupVersion.WithKind(namespaceKind),
		admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"),
		admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"),
	}
}

// inventory knows what is ours in a shoot, and writes nothing else.
type inventory struct {
	shoot client.Client
	// ours and conflicts are keyed by nameOf. A conflict says why a desired object cannot be written.
	ours      map[string]types.UID
	conflicts map[string]string
	// stale objects are ours and no longer desired. They are in the order of kinds.
	stale []*metav1.PartialObjectMetadata
}

// nameOf needs an object that has its kind set.
func nameOf(object client.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + " " + path.Join(object.GetNamespace(), object.GetName())
}

// takeInventory also sets the kinds of the desired objects.
func takeInventory(ctx context.Context, shoot client.Client, desired []client.Object) (*inventory, error) {
	names := sets.New[string]()
	for _, object := range desired {
		kind, err := shoot.GroupVersionKindFor(object)
		if err != nil {
			return nil, err
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		names.Insert(nameOf(object))
	}
	i := &inventory{shoot: shoot, ours: map[string]types.UID{}, conflicts: map[string]string{}}
	for _, kind := range kinds() {
		// If the shoot does not serve a kind, there is nothing to remove. Applying an object of that kind fails later.
		if err := i.scan(ctx, kind, names); err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("listing the shoot's %s objects: %w", kind.Kind, err)
		}
	}
	return i, nil
}

func (i *inventory) scan(ctx context.Context, kind schema.GroupVersionKind, desired sets.Set[string]) error {
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := i.shoot.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		for _, object := range page.Items {
			object.SetGroupVersionKind(kind)
			switch name := nameOf(&object); {
			case object.DeletionTimestamp != nil && desired.Has(name) && (kind.Kind == namespaceKind || kind.Kind == rbacv1.ServiceAccountKind):
				i.conflicts[name] = "is still being deleted"
			case isOurs(&object):
				i.ours[name] = object.UID
				if !desired.Has(name) && object.DeletionTimestamp == nil {
					i.stale = append(i.stale, &object)
				}
			case desired.Has(name):
				i.conflicts[name] = "exists, and this extension did not create it"
			}
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

func isOurs(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
}

// apply writes only to the object that the inventory saw, or else creates one.
func (i *inventory) apply(ctx context.Context, object client.Object) error {
	name := nameOf(object)
	if conflict, ok := i.conflicts[name]; ok {
		return errorcode.Configurationf("%s %s", name, conflict)
	}
	if uid, ok := i.ours[name]; ok {
		object.SetUID(uid)
	} else {
		// No object has this version, so the apply fails if someone has created the object meanwhile. A creation ignores the version.
		object.SetResourceVersion("1")
	}
	patch, err := json.Marshal(object)
	if binding, ok := object.(*rbacv1.RoleBinding); ok && len(binding.Subjects) == 0 {
		// An apply that omits the subjects would leave those that another write has set.
		patch, err = json.Marshal(struct {
			*rbacv1.RoleBinding

			Subjects []rbacv1.Subject `json:"subjects"`
		}{binding, []rbacv1.Subject{}})
	}
	if err == nil {
		err = i.shoot.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, patch), client.FieldOwner(fieldManager), client.ForceOwnership)
	}
	// A team that has used up its quota must not fail the shoot's reconcile.
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") {
		return errorcode.Configurationf("%s does not fit: %w", name, err)
	}
	if err != nil {
		return fmt.Errorf("applying %s: %w", name, err)
	}
	return nil
}

func (i *inventory) delete(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	name := nameOf(object)
	if err := i.shoot.Delete(ctx, object, client.Preconditions{UID: &object.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", name, err)
	}
	return nil
}
