package fakeseed

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

// List returns the objects of a list's kind that a client sees.
func List[Object client.Object](ctx context.Context, c client.Client, into client.ObjectList) (objects []Object, err error) {
	if err := c.List(ctx, into); err != nil {
		return nil, err
	}
	err = meta.EachListItem(into, func(item runtime.Object) error {
		objects = append(objects, item.(Object))
		return nil
	})
	return objects, err
}

func isDeleted[Object client.Object](object Object) bool {
	return object.GetDeletionTimestamp() != nil
}

// addFinalizer skips an object in deletion, for which the API server would refuse it.
func addFinalizer(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	if isDeleted(object) || !controllerutil.AddFinalizer(object, finalizer) {
		return nil
	}
	return c.Update(ctx, object)
}

func removeFinalizer(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	if !controllerutil.RemoveFinalizer(object, finalizer) {
		return nil
	}
	return c.Update(ctx, object)
}

func deleteAll[Object client.Object](ctx context.Context, c client.Client, objects []Object) error {
	return lists.Each(objects, func(object Object) error {
		if isDeleted(object) {
			return nil
		}
		return client.IgnoreNotFound(c.Delete(ctx, object))
	})
}
