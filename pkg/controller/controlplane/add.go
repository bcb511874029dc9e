// Package controlplane deploys the provider's components into a shoot's control plane and into the shoot.
package controlplane

import (
	"context"
	"sync/atomic"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	"github.com/gardener/gardener/pkg/chartrenderer"
	predicateutils "github.com/gardener/gardener/pkg/controllerutils/predicate"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	components "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/namedcache"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/predicates"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
)

// Options configure the controller.
type Options struct {
	reconciling.Settings
	Config *configv1alpha1.ControllerConfiguration
	Images images.Vector
	Metal  *metal.Connector
	// SeedAPIHost is the host at which the extension itself reaches the seed's API server. Firewalls use it too, unless
	// the seed publishes another address.
	SeedAPIHost string
	// ShootWebhookConfig and WebhookServerNamespace come from the webhook server.
	ShootWebhookConfig     *atomic.Value
	WebhookServerNamespace string
}

// NewActuator returns what AddToManager's controller does, for callers that drive it themselves.
func NewActuator(mgr manager.Manager, options Options) (controlplane.Actuator, error) {
	mgr = reconciling.WithClient(mgr, snapshotClient{mgr.GetClient()})
	objects := objectChart{scheme: mgr.GetScheme()}
	// The charts carry objects built in Go, so nothing needs Helm.
	noRenderer := extensionscontroller.ChartRendererFactoryFunc(func(string) (chartrenderer.Interface, error) { return nil, nil })

	newGeneric := func(webhooks *atomic.Value) (controlplane.Actuator, error) {
		return genericactuator.NewActuator(mgr, metalv1alpha1.ExtensionName,
			components.SecretConfigs, components.ShootAccessSecrets,
			nil, objects, objects, nil, nil,
			&valuesProvider{},
			noRenderer, nil, "", webhooks, options.WebhookServerNamespace,
		)
	}
	generic, err := newGeneric(options.ShootWebhookConfig)
	if err != nil {
		return nil, err
	}
	withoutWebhooks, err := newGeneric(nil)
	return &actuator{
		Actuator: generic, withoutWebhooks: withoutWebhooks, webhooks: &shootWebhooks{current: options.ShootWebhookConfig},
		seed: mgr.GetClient(), recorder: mgr.GetEventRecorder(metalv1alpha1.ExtensionName), options: options,
	}, err
}

// AddToManager adds the ControlPlane controller.
func AddToManager(ctx context.Context, mgr manager.Manager, options Options) error {
	seed, err := namedcache.New(mgr, nil, seedaccess.AddressConfigMap())
	if err != nil {
		return err
	}
	actuator, err := NewActuator(reconciling.WithClient(mgr, seed), options)
	if err != nil {
		return err
	}
	requested := predicate.And(predicates.Default(ctx, mgr, options.IgnoreOperationAnnotation)...)
	return controlplane.Add(mgr, controlplane.AddArgs{
		Actuator:                  actuator,
		ControllerOptions:         options.Controller,
		Predicates:                []predicate.Predicate{predicate.Or(requested, resumeHibernation(ctx, mgr.GetClient()))},
		Type:                      metalv1alpha1.ProviderType,
		IgnoreOperationAnnotation: options.IgnoreOperationAnnotation,
		ExtensionClasses:          options.ExtensionClasses,
	})
}

// resumeHibernation passes, at a start, a ControlPlane that its hibernation has not scaled down yet. Gardener's actuator
// reports success and then waits for the API server to stop in a requeue, which a restart loses.
func resumeHibernation(ctx context.Context, seed client.Reader) predicate.Predicate {
	return predicate.And(predicateutils.ForEventTypes(predicateutils.Create), predicate.NewPredicateFuncs(func(object client.Object) bool {
		stored, _ := extensionscontroller.GetShoot(ctx, seed, object.GetNamespace()) // Without a Shoot, the next reconcile scales down.
		phase, deployment := shoot.PhaseOf(stored), &appsv1.Deployment{}
		return phase.WantsHibernation() && !phase.IsDeletingOrMigrating() &&
			seed.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: firewallmanager.Name}, deployment) == nil && ptr.Deref(deployment.Spec.Replicas, 1) > 0
	}))
}
