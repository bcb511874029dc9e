// Package bastion reconciles Bastions: an SSH jump host in the shoot, behind a LoadBalancer Service.
package bastion

import (
	"cmp"
	"context"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsbastion "github.com/gardener/gardener/extensions/pkg/controller/bastion"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	predicateutils "github.com/gardener/gardener/pkg/controllerutils/predicate"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Options configure the controller.
type Options struct {
	reconciling.Settings
	Config configv1alpha1.Bastion
	Images images.Vector
	Pull   workload.Pull
	Metal  *metal.Connector
}

// AddToManager adds the Bastion controller. It also serves failed shoots, which is when SSH is needed most.
func AddToManager(mgr manager.Manager, options Options) error {
	a := &actuator{Options: options, seed: mgr.GetClient(), liveSeed: mgr.GetAPIReader(), recorder: mgr.GetEventRecorder(metalv1alpha1.ExtensionName)}
	isOurs := predicate.And(predicateutils.AddTypeAndClassPredicates(nil, options.ExtensionClasses, metalv1alpha1.ProviderType)...)
	options.Controller.ReconciliationTimeout = cmp.Or(options.Controller.ReconciliationTimeout, 20*time.Minute)
	// This follows Gardener's bastion.Add, which has no way to add the watch on Clusters.
	return builder.ControllerManagedBy(mgr).
		Named(extensionsbastion.ControllerName).
		WithOptions(options.Controller).
		For(&extensionsv1alpha1.Bastion{}, builder.WithPredicates(isOurs, predicate.And(extensionsbastion.DefaultPredicates(options.IgnoreOperationAnnotation)...))).
		Watches(&extensionsv1alpha1.Cluster{}, handler.EnqueueRequestsFromMapFunc(toAffectedBastions(mgr.GetClient(), isOurs))).
		Complete(extensionsbastion.NewReconciler(mgr, a, nil))
}

// toAffectedBastions finds the Bastions that a change of the allowed networks closes, or may open again. gardenlet
// writes the Cluster at the start of a shoot's reconcile, and the firewall gets the new networks only with the Worker.
func toAffectedBastions(seed client.Reader, isOurs predicate.Predicate) handler.MapFunc {
	return func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		bastions := &extensionsv1alpha1.BastionList{}
		if err := seed.List(ctx, bastions, client.InNamespace(changed.GetName())); err != nil {
			logf.FromContext(ctx).Error(err, "Cannot list the Bastions", "namespace", changed.GetName())
		}
		for _, object := range bastions.Items {
			if isOurs.Generic(event.GenericEvent{Object: &object}) && !staysOpen(ctx, seed, &object) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&object)})
			}
		}
		return requests
	}
}

// staysOpen reports whether a Bastion needs no reconcile. After an upgrade, a reconcile would replace its pod and end its sessions.
func staysOpen(ctx context.Context, seed client.Reader, object *extensionsv1alpha1.Bastion) bool {
	cluster, err := extensionscontroller.GetCluster(ctx, seed, object.Namespace)
	if err != nil || cluster.Shoot == nil || object.Status.Ingress == nil || object.Status.LastError != nil {
		return false
	}
	s, err := shoot.FromCluster(cluster)
	if err != nil || s.CheckIsolation() != nil {
		return true // The Worker fails on this too, so the firewall stays as it is.
	}
	_, err = allowedRanges(object, s)
	return err == nil && checkIP(object.Status.Ingress.IP, s) == nil
}
