package environments

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// fieldManager marks an object as ours. A label would not do: it is copied along, and can be taken off.
	fieldManager = metalv1alpha1.EnvironmentsExtensionType

	namespaceKind = "Namespace"
	pageSize      = 500
)

// kinds are all that we create, in the order of their removal: what opens goes before what restricts.
func kinds() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{
		rbacv1.SchemeGroupVersion.WithKind("RoleBinding"),
		corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
		corev1.SchemeGroupVersion.WithKind("Service"),
		firewallv1.GroupVersion.WithKind("ClusterwideNetworkPolicy"),
		networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"),
		corev1.SchemeGroupVersion.WithKind("LimitRange"),
		corev1.SchemeGroupVersion.WithKind(namespaceKind),
		admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"),
		admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"),
	}
}

// inventory knows what is ours in a shoot, and writes nothing else.
type inventory struct {
	shoot client.Client
	// ours and obstacles are by nameOf. An obstacle says why a wanted object cannot be written.
	ours      map[string]types.UID
	obstacles map[string]string
	// unwanted are ours, in the order of kinds.
	unwanted []*metav1.PartialObjectMetadata
}

// nameOf needs an object that has its kind set.
func nameOf(object client.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + " " + path.Join(object.GetNamespace(), object.GetName())
}

// takeInventory also sets the kinds of the wanted objects.
func takeInventory(ctx context.Context, shoot client.Client, wanted []client.Object) (*inventory, error) {
	names := sets.New[string]()
	for _, object := range wanted {
		kind, err := shoot.GroupVersionKindFor(object)
		if err != nil {
			return nil, err
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		names.Insert(nameOf(object))
	}
	i := &inventory{shoot: shoot, ours: map[string]types.UID{}, obstacles: map[string]string{}}
	for _, kind := range kinds() {
		// Of a kind that the shoot lacks there is nothing to remove. Writing one then fails.
		if err := i.scan(ctx, kind, names); err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("listing the shoot's %s objects: %w", kind.Kind, err)
		}
	}
	return i, nil
}

func (i *inventory) scan(ctx context.Context, kind schema.GroupVersionKind, wanted sets.Set[string]) error {
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := i.shoot.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		for _, object := range page.Items {
			object.SetGroupVersionKind(kind)
			switch name := nameOf(&object); {
			case object.DeletionTimestamp != nil && wanted.Has(name) && kind.Kind == namespaceKind:
				i.obstacles[name] = "is still being deleted"
			case isOurs(&object):
				i.ours[name] = object.UID
				if !wanted.Has(name) && object.DeletionTimestamp == nil {
					i.unwanted = append(i.unwanted, &object)
				}
			case wanted.Has(name):
				i.obstacles[name] = "exists, and this extension did not create it"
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

func (i *inventory) has(object client.Object) bool {
	_, ok := i.ours[nameOf(object)]
	return ok
}

// apply writes only to the object that the inventory saw, or else creates one.
func (i *inventory) apply(ctx context.Context, object client.Object) error {
	name := nameOf(object)
	if obstacle, ok := i.obstacles[name]; ok {
		return errorcode.Configurationf("%s %s", name, obstacle)
	}
	if uid, ok := i.ours[name]; ok {
		object.SetUID(uid)
	} else {
		// No object has this version, so one that has appeared since is a conflict. A creation ignores it.
		object.SetResourceVersion("1")
	}
	patch, err := json.Marshal(object)
	if err == nil {
		err = i.shoot.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, patch), client.FieldOwner(fieldManager), client.ForceOwnership)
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

// checkConfinement finds a policy that opens the namespace further, as one from before its first rule may.
func (i *inventory) checkConfinement(ctx context.Context, namespace string) error {
	policies := &networkingv1.NetworkPolicyList{}
	if err := i.shoot.List(ctx, policies, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the NetworkPolicies in %s: %w", namespace, err)
	}
	for _, policy := range policies.Items {
		if policy.Name != environments.PolicyName && len(policy.Spec.Egress) > 0 && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			return errorcode.Configurationf("NetworkPolicy %s/%s allows egress beyond the environment's rules", namespace, policy.Name)
		}
	}
	return nil
}
