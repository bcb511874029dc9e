// Package firewall looks after a shoot's firewalls between its reconciles. It renews their access to the seed, applies
// the health timeout, and publishes their addresses.
package firewall

import (
	"context"
	"slices"
	"sync"

	predicateutils "github.com/gardener/gardener/pkg/controllerutils/predicate"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
)

// Options configure the controller.
type Options struct {
	reconciling.Settings
	Metal *metal.Connector
	// SeedAPIHost is the host under which the provider reaches the seed's API server.
	SeedAPIHost string
	// Garden is nil if the provider has no access to the garden.
	Garden client.Client
}

// AddToManager adds the controller.
func AddToManager(mgr manager.Manager, options Options) error {
	toDeployment := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: firewall.DeploymentName}}}
	})
	edited := builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	return builder.ControllerManagedBy(mgr).
		Named("firewall").
		WithOptions(options.Controller).
		Watches(&firewallv2.FirewallDeployment{}, toDeployment, edited).
		Watches(&firewallv2.FirewallSet{}, toDeployment, edited).
		Watches(&firewallv2.Firewall{}, toDeployment, builder.WithPredicates(predicate.Funcs{UpdateFunc: stateChanged})).
		Complete(newReconciler(mgr, options))
}

func newReconciler(mgr manager.Manager, options Options) *reconciler {
	seed, live, recorder := mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder(metalv1alpha1.ExtensionName)
	return &reconciler{
		seed: seed, live: live, recorder: recorder, connector: options.Metal,
		ourClass: predicateutils.HasClass(options.ExtensionClasses...),
		access:   seedaccess.Renewer{Seed: seed, Live: live, Recorder: recorder, OwnHost: options.SeedAPIHost},
		egress:   egress.Publisher{Seed: seed, Live: live, Garden: options.Garden, Published: &sync.Map{}},
	}
}

// stateChanged ignores the timestamps and messages in a Firewall's status, which change with each of its reports.
func stateChanged(update event.UpdateEvent) bool {
	before, after := update.ObjectOld.(*firewallv2.Firewall).Status, update.ObjectNew.(*firewallv2.Firewall).Status
	return !equality.Semantic.DeepEqual(before.FirewallNetworks, after.FirewallNetworks) ||
		len(before.Conditions) != len(after.Conditions) ||
		slices.ContainsFunc(after.Conditions, func(condition firewallv2.Condition) bool {
			former := before.Conditions.Get(condition.Type)
			return former == nil || former.Status != condition.Status
		})
}
