package garden

import (
	"context"
	"errors"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const inUseFinalizer = domain + "/in-use"

// protectWhatShootsUse stands in for gardener-controller-manager's finalizers. A Shoot cannot be deleted without its
// profile and its credentials, and `kubectl delete -f` on a folder asks for all of them at once.
func (g *Garden) protectWhatShootsUse(ctx context.Context) error {
	used, err := g.usedByShoots(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, list := range []client.ObjectList{
		&gardencorev1beta1.CloudProfileList{},
		&gardencorev1beta1.NamespacedCloudProfileList{},
		&securityv1alpha1.CredentialsBindingList{},
		&gardencorev1beta1.SecretBindingList{}, //nolint:staticcheck // Users still have SecretBindings.
		&corev1.SecretList{},
	} {
		errs = append(errs, g.Cache.List(ctx, list), meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			switch protected := controllerutil.ContainsFinalizer(object, inUseFinalizer); {
			case used.Has(object.GetUID()) && !protected && object.GetDeletionTimestamp() == nil:
				errs = append(errs, controllerutils.AddFinalizers(ctx, g.Client, object, inUseFinalizer))
			case !used.Has(object.GetUID()) && protected:
				errs = append(errs, controllerutils.RemoveFinalizers(ctx, g.Client, object, inUseFinalizer))
			}
			return nil
		}))
	}
	return errors.Join(errs...)
}

func (g *Garden) usedByShoots(ctx context.Context) (sets.Set[types.UID], error) {
	shoots := &gardencorev1beta1.ShootList{}
	bindings, err := g.bindings(ctx)
	errs := []error{err, g.Cache.List(ctx, shoots)}

	used := sets.New[types.UID]()
	use := func(key client.ObjectKey, object client.Object) {
		errs = append(errs, client.IgnoreNotFound(g.Cache.Get(ctx, key, object)))
		used.Insert(object.GetUID())
	}
	for _, shoot := range shoots.Items {
		if reference := gardenerutils.BuildV1beta1CloudProfileReference(&shoot); reference != nil {
			name := reference.Name
			if reference.Kind == v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile {
				child := &gardencorev1beta1.NamespacedCloudProfile{}
				use(client.ObjectKey{Namespace: shoot.Namespace, Name: name}, child)
				name = child.Spec.Parent.Name
			}
			use(client.ObjectKey{Name: name}, &gardencorev1beta1.CloudProfile{})
		}
		if i := slices.IndexFunc(bindings, func(b binding) bool { return b.serves(&shoot) }); i >= 0 {
			used.Insert(bindings[i].GetUID())
			use(bindings[i].secret, &corev1.Secret{})
		}
	}
	return used, errors.Join(errs...)
}
