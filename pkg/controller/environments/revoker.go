package environments

import (
	"context"
	"errors"
	"sync"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	predicateutils "github.com/gardener/gardener/pkg/controllerutils/predicate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clientevents "k8s.io/client-go/tools/events"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// revocationInterval is how often the garden is asked for each shoot that has environments.
	revocationInterval = 30 * time.Second
	// revocationWorkers are enough that a few shoots that do not answer delay no other.
	revocationWorkers = 20
	// lockCount is large enough that two shoots rarely share a lock.
	lockCount = 1024
)

// revoker takes access away as soon as the Shoot says so. gardenlet updates the Extension only after the Worker, which a held
// node stops, and copies no edit to the seed while an earlier operation runs. The revoker grants nothing.
type revoker struct {
	seed     client.Client
	liveSeed client.Reader
	// garden is nil if the provider has no access to the garden.
	garden   client.Reader
	recorder clientevents.EventRecorder

	locks keymutex.KeyMutex
	// enforced holds, by the seed's namespace, the environments.Grants that a shoot is known not to exceed.
	enforced sync.Map
}

func (r *revoker) addToManager(mgr manager.Manager, classes []extensionsv1alpha1.ExtensionClass) error {
	isServed := predicate.And(predicateutils.HasType(metalv1alpha1.EnvironmentsExtensionType), predicateutils.HasClass(classes...))
	toExtension := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, cluster client.Object) []reconcile.Request {
		object, key := &extensionsv1alpha1.Extension{}, client.ObjectKey{Namespace: cluster.GetName(), Name: metalv1alpha1.EnvironmentsExtensionType}
		if r.seed.Get(ctx, key, object) != nil || !isServed.Generic(event.GenericEvent{Object: object}) {
			return nil
		}
		return []reconcile.Request{{NamespacedName: key}}
	})
	return builder.ControllerManagedBy(mgr).Named(ControllerName+"-revocation").
		WithOptions(controller.Options{MaxConcurrentReconciles: revocationWorkers, ReconciliationTimeout: timeout}).
		For(&extensionsv1alpha1.Extension{}, builder.WithPredicates(isServed, predicate.GenerationChangedPredicate{})).
		Watches(&extensionsv1alpha1.Cluster{}, toExtension).
		Complete(r)
}

// Reconcile returns no error, since a growing backoff would delay the next revocation.
func (r *revoker) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := &extensionsv1alpha1.Extension{}
	err := r.seed.Get(ctx, request.NamespacedName, object)
	if apierrors.IsNotFound(err) {
		r.enforced.Delete(request.Namespace)
		return reconcile.Result{}, nil
	}
	if err == nil {
		err = r.revokeIfEdited(ctx, object)
	}
	if err != nil {
		logf.FromContext(ctx).Error(err, "Could not enforce the Shoot's access to its environments")
	}
	return reconcile.Result{RequeueAfter: revocationInterval}, nil
}

func (r *revoker) revokeIfEdited(ctx context.Context, object *extensionsv1alpha1.Extension) error {
	defer r.lock(object.Namespace)()
	inCluster, err := extensionscontroller.GetShoot(ctx, r.seed, object.Namespace)
	if err != nil || inCluster == nil || inCluster.Spec.Provider.Type != metalv1alpha1.ProviderType {
		return err
	}
	// A shoot that only wants to hibernate is served, because a held node can keep it running.
	if phase := shoot.PhaseOf(inCluster); phase.IsHibernated() || phase.IsDeletingOrMigrating() {
		return nil
	}
	granted, err := r.newestGrants(ctx, object, inCluster)
	if err != nil {
		return err
	}
	if enforced, ok := r.enforced.Load(object.Namespace); ok && granted.Covers(enforced.(environments.Grants)) {
		return nil
	}
	failures, err := r.revoke(ctx, object, granted)
	for namespace, errs := range failures {
		events.For(r.recorder, object).Warn(events.EnvironmentFailed, namespace, "%s: the revocation is not complete, and is tried again: %v", namespace, errors.Join(errs...))
		err = errors.Join(err, errors.Join(errs...))
	}
	return err
}

// lock keeps the actuator from applying a grant that it read before a revocation.
func (r *revoker) lock(namespace string) (unlock func()) {
	r.locks.LockKey(namespace)
	return func() { _ = r.locks.UnlockKey(namespace) }
}
