// Package environments reconciles Extensions of the type metal-environments: namespaces for teams, in the shoot.
package environments

import (
	"context"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/predicates"
)

const (
	// ControllerName is the name by which operators disable the controller.
	ControllerName = "environments"

	// timeout is enough for the longest list that is admitted. The ControllerRegistration gives gardenlet the same timeout.
	timeout = 10 * time.Minute
	// repairInterval is how long drift can last.
	repairInterval = 10 * time.Minute
)

// AddToManager adds the controller, and the one that revokes access between its reconciles. garden is nil if the provider
// has no access to the garden.
func AddToManager(ctx context.Context, mgr manager.Manager, settings reconciling.Settings, garden client.Reader) error {
	a := newActuator(mgr.GetClient(), mgr.GetAPIReader(), garden, mgr.GetEventRecorder(metalv1alpha1.ExtensionName))
	if err := a.revoker.addToManager(mgr, settings.ExtensionClasses); err != nil {
		return err
	}
	settings.Controller.ReconciliationTimeout = timeout
	requested := predicate.And(predicates.Default(ctx, mgr, settings.IgnoreOperationAnnotation)...)
	return extension.Add(mgr, extension.AddArgs{
		Actuator:                  a,
		Name:                      ControllerName,
		FinalizerSuffix:           metalv1alpha1.EnvironmentsExtensionType,
		Type:                      metalv1alpha1.EnvironmentsExtensionType,
		ControllerOptions:         settings.Controller,
		Predicates:                []predicate.Predicate{predicate.Or(requested, resumeRepairs())},
		WatchBuilder:              extensionscontroller.NewWatchBuilder(watchForWaitingDeletions(mgr)),
		Resync:                    repairInterval,
		IgnoreOperationAnnotation: settings.IgnoreOperationAnnotation,
		ExtensionClasses:          settings.ExtensionClasses,
	})
}

// resumeRepairs starts the periodic repair after a restart and after a restore. Otherwise it would wait for gardenlet's next request.
func resumeRepairs() predicate.Predicate {
	isIdle := func(object client.Object) bool {
		last := object.(*extensionsv1alpha1.Extension).Status.LastOperation
		return object.GetAnnotations()[v1beta1constants.GardenerOperation] == "" && last != nil && last.Type != gardencorev1beta1.LastOperationTypeMigrate
	}
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { return isIdle(e.Object) },
		UpdateFunc: func(e event.UpdateEvent) bool {
			return e.ObjectOld.GetAnnotations()[v1beta1constants.GardenerOperation] == v1beta1constants.GardenerOperationRestore && isIdle(e.ObjectNew)
		},
		DeleteFunc:  func(event.DeleteEvent) bool { return false },
		GenericFunc: func(event.GenericEvent) bool { return false },
	}
}

// watchForWaitingDeletions resumes a deletion as soon as its shoot wakes up, or lists the extension again. In that case
// the Extension must be gone before gardenlet asks for it.
func watchForWaitingDeletions(mgr manager.Manager) func(controller.Controller) error {
	toWaiting := func(ctx context.Context, cluster *extensionsv1alpha1.Cluster) []reconcile.Request {
		object, key := &extensionsv1alpha1.Extension{}, client.ObjectKey{Namespace: cluster.Name, Name: metalv1alpha1.EnvironmentsExtensionType}
		if mgr.GetClient().Get(ctx, key, object) != nil || object.DeletionTimestamp == nil {
			return nil
		}
		return []reconcile.Request{{NamespacedName: key}}
	}
	return func(c controller.Controller) error {
		return c.Watch(source.Kind(mgr.GetCache(), &extensionsv1alpha1.Cluster{}, handler.TypedEnqueueRequestsFromMapFunc(toWaiting)))
	}
}
