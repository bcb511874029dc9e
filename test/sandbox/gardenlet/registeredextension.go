package gardenlet

import (
	"context"
	"errors"
	"slices"
	"sync"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	extensioncomponent "github.com/gardener/gardener/pkg/component/extensions/extension"
	"github.com/gardener/gardener/pkg/extensions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// registered returns the Extension types of the example registration. Its lifecycles decide the order of the flows.
var registered = sync.OnceValues(func() ([]gardencorev1beta1.ControllerResource, error) {
	registration, err := charts.ReadRegistration("")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(registration.Registration.Spec.Resources, func(resource gardencorev1beta1.ControllerResource) bool {
		return resource.Kind != extensionsv1alpha1.ExtensionResource
	}), nil
})

type lifecyclePoint = gardencorev1beta1.ControllerResourceLifecycleStrategy

// registeredExtension is one of our Extensions, whether or not the Shoot asks for it.
type registeredExtension struct {
	extension
	lifecycle gardencorev1beta1.ControllerResourceLifecycle
	wanted    bool
}

// forEachExtension returns one step that calls do for each registered Extension. A shoot that has never listed an
// Extension gets no step.
func (s *Shoot) forEachExtension(name string, do func(context.Context, registeredExtension) error) []steps.Step {
	s.hasExtensions = s.hasExtensions || len(s.manifests.Shoot.Spec.Extensions) > 0
	if !s.hasExtensions {
		return nil
	}
	return []steps.Step{{Name: name, Do: func(ctx context.Context) error {
		resources, err := registered()
		for _, resource := range resources {
			err = errors.Join(err, do(ctx, s.registeredExtension(resource)))
		}
		return err
	}}}
}

func (s *Shoot) registeredExtension(resource gardencorev1beta1.ControllerResource) registeredExtension {
	object := &extensionsv1alpha1.Extension{ObjectMeta: s.meta(resource.Type)}
	wanted := extensioncomponent.Extension{Extension: *object.DeepCopy(), Timeout: deployerTimeout}
	wanted.Spec.Type = resource.Type
	i := shoot.ExtensionIndex(s.manifests.Shoot, resource.Type)
	if i >= 0 {
		wanted.Spec.ProviderConfig = s.manifests.Shoot.Spec.Extensions[i].ProviderConfig
	}
	all := extensioncomponent.New(s.seed.Logr(), s.seed.Client, &extensioncomponent.Values{
		Namespace: s.Namespace, Extensions: map[string]extensioncomponent.Extension{resource.Type: wanted},
	}, steps.Interval, deployerTimeout, deployerTimeout)
	return registeredExtension{lifecycle: *resource.Lifecycle, wanted: i >= 0, extension: extension{
		kind: "Extension " + resource.Type, object: object, client: s.seed.Client, state: s.restoredState(),
		deployer: oneExtension{Interface: all, client: s.seed.Client, object: object},
	}}
}

func (s *Shoot) reconcileExtensions(point lifecyclePoint) []steps.Step {
	return s.forEachExtension("Extensions: reconcile "+string(point), func(ctx context.Context, o registeredExtension) error {
		if !o.wanted || *o.lifecycle.Reconcile != point {
			return nil
		}
		return o.reconcile(ctx)
	})
}

// deleteStaleExtensions deletes the Extensions that the Shoot no longer lists. It does not wait in a shoot that hibernates.
func (s *Shoot) deleteStaleExtensions() []steps.Step {
	return s.forEachExtension("Extensions: delete those that the Shoot no longer lists", func(ctx context.Context, o registeredExtension) error {
		switch {
		case o.wanted:
			return nil
		case v1beta1helper.HibernationIsEnabled(s.manifests.Shoot):
			return o.deployer.Destroy(ctx)
		default:
			return o.delete(ctx)
		}
	})
}

func (s *Shoot) deleteExtensions(point lifecyclePoint) []steps.Step {
	return s.forEachExtension("Extensions: delete "+string(point), func(ctx context.Context, o registeredExtension) error {
		if *o.lifecycle.Delete != point {
			return nil
		}
		return o.delete(ctx)
	})
}

func (s *Shoot) migrateExtensions(point lifecyclePoint) []steps.Step {
	return s.forEachExtension("Extensions: migrate "+string(point), func(ctx context.Context, o registeredExtension) error {
		if *o.lifecycle.Migrate != point {
			return nil
		}
		return o.migrate(ctx)
	})
}

// oneExtension narrows Gardener's deployer, which handles all of a shoot's Extensions, to one.
type oneExtension struct {
	extensioncomponent.Interface

	client client.Client
	object *extensionsv1alpha1.Extension
}

// Restore relies on the default lifecycle of the deployer's only Extension.
func (o oneExtension) Restore(ctx context.Context, state *gardencorev1beta1.ShootState) error {
	return o.RestoreAfterKubeAPIServer(ctx, state)
}

func (o oneExtension) Destroy(ctx context.Context) error {
	return extensions.DeleteExtensionObject(ctx, o.client, o.object.DeepCopy())
}

func (o oneExtension) Migrate(ctx context.Context) error {
	return extensions.MigrateExtensionObject(ctx, o.client, o.object.DeepCopy())
}

func (o oneExtension) WaitMigrate(ctx context.Context) error {
	return extensions.WaitUntilExtensionObjectMigrated(ctx, o.client, o.object.DeepCopy(), extensionsv1alpha1.ExtensionResource, steps.Interval, deployerTimeout)
}
