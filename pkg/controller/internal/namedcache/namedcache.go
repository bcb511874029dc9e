// Package namedcache caches single objects by their name, of kinds that a seed is too full of to cache whole.
package namedcache

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

type kindAndName struct {
	kind reflect.Type
	name string
}

type cachingClient struct {
	client.Client
	caches map[kindAndName]cache.Cache
}

// New returns the manager's client, except that it gets the objects with the kind and name of an example from a watch.
// An example with a namespace limits its watch to that. A watch starts at the first read, and can lag, so nothing that
// makes a key or frees a server may read through this client. trim may be nil.
func New(mgr manager.Manager, trim toolscache.TransformFunc, examples ...client.Object) (client.Client, error) {
	c := cachingClient{Client: mgr.GetClient(), caches: map[kindAndName]cache.Cache{}}
	for _, example := range examples {
		options := cache.Options{
			HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: trim,
			DefaultFieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, example.GetName()),
		}
		if namespace := example.GetNamespace(); namespace != "" {
			options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
		}
		watched, err := cache.New(mgr.GetConfig(), options)
		if err == nil {
			err = mgr.Add(earlyCache{watched})
		}
		if err != nil {
			return nil, fmt.Errorf("caching %T %s: %w", example, example.GetName(), err)
		}
		c.caches[kindAndName{reflect.TypeOf(example), example.GetName()}] = watched
	}
	return c, nil
}

func (c cachingClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if watched, ok := c.caches[kindAndName{reflect.TypeOf(object), key.Name}]; ok {
		return watched.Get(ctx, key, object, options...)
	}
	return c.Client.Get(ctx, key, object, options...)
}

// earlyCache has the method by which a manager knows to start a cache before the controllers.
type earlyCache struct{ cache.Cache }

func (c earlyCache) GetCache() cache.Cache { return c.Cache }
