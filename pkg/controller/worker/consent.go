package worker

import (
	"bytes"
	"context"
	"slices"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// consentLockCount is large enough that two shoots rarely share a lock.
	consentLockCount = 256
	// withdrawalInterval is how often the garden is asked for each consenting shoot between its operations.
	withdrawalInterval = time.Minute
)

// addConsentController publishes a Shoot's consent to wipes as soon as it reaches the seed. gardenlet may reconcile the
// Worker only minutes later.
func (a *Actuator) addConsentController(mgr manager.Manager) error {
	mentionsConsent := func(object client.Object) bool {
		cluster, isCluster := object.(*extensionsv1alpha1.Cluster)
		return isCluster && bytes.Contains(cluster.Spec.Shoot.Raw, []byte(metalv1alpha1.AnnotationAllowWipe))
	}
	if a.options.Garden != nil {
		if err := builder.ControllerManagedBy(mgr).Named("wipe-consent-withdrawal").
			For(&extensionsv1alpha1.Cluster{}, builder.WithPredicates(predicate.NewPredicateFuncs(mentionsConsent))).
			Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				result, err := a.LookForWithdrawal(ctx, request.Name)
				return result, client.IgnoreNotFound(err)
			})); err != nil {
			return err
		}
	}
	toCluster := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, machine client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: machine.GetNamespace()}}}
	})
	return builder.ControllerManagedBy(mgr).Named("wipe-consent").
		For(&extensionsv1alpha1.Cluster{}, builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(e event.CreateEvent) bool {
				return mentionsConsent(e.Object) || !a.options.Config.WipeProtection.IsEnabled()
			},
			UpdateFunc: func(e event.UpdateEvent) bool { return mentionsConsent(e.ObjectOld) || mentionsConsent(e.ObjectNew) },
			DeleteFunc: func(event.DeleteEvent) bool { return false },
		})).
		// A consent that was withdrawn while the provider was down shows only on the Machines that it has released.
		Watches(&machinev1alpha1.Machine{}, toCluster, builder.WithPredicates(predicate.AnnotationChangedPredicate{}, predicate.NewPredicateFuncs(func(machine client.Object) bool {
			return machine.GetAnnotations()[protection.AnnotationState] == string(protection.Allowed)
		}))).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, client.IgnoreNotFound(a.PublishConsent(ctx, request.Name))
		}))
}

// PublishConsent writes the consent to the MachineClasses. It reads the Shoot anew, because a Worker's reconcile may have
// begun before the last change of the consent.
func (a *Actuator) PublishConsent(ctx context.Context, namespace string) error {
	a.consentLocks.LockKey(namespace)
	defer func() { _ = a.consentLocks.UnlockKey(namespace) }()
	shoot, err := extensionscontroller.GetShoot(ctx, a.seed, namespace)
	if err != nil || shoot == nil || shoot.Spec.Provider.Type != metalv1alpha1.ProviderType {
		return err
	}
	return a.protectionOf(ctx, shoot, namespace).Publish(ctx, a.seed, a.live)
}

// LookForWithdrawal publishes a withdrawal that gardenlet does not copy yet, because an operation is running or the edit is
// confined to the maintenance window. Meanwhile a roll, a scale-down or a timeout could wipe a node. It reads the seed's
// cache alone until the garden's Shoot differs.
func (a *Actuator) LookForWithdrawal(ctx context.Context, namespace string) (reconcile.Result, error) {
	inSeed, err := extensionscontroller.GetShoot(ctx, a.seed, namespace)
	if err != nil || inSeed == nil || inSeed.Spec.Provider.Type != metalv1alpha1.ProviderType || !consents(inSeed) {
		return reconcile.Result{}, err
	}
	interval := withdrawalInterval
	if last := inSeed.Status.LastOperation; last != nil && last.State == gardencorev1beta1.LastOperationStateProcessing {
		interval = holdRetryInterval
	} else if shoot.PhaseOf(inSeed).IsHibernated() {
		return reconcile.Result{}, nil
	}
	if a.protectionOf(ctx, inSeed, namespace).NewerWithdraws() {
		if err := a.PublishConsent(ctx, namespace); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{RequeueAfter: interval}, nil
}

// protectionOf asks the garden whether a consent still holds. If the garden does not answer, what the seed knows counts,
// so that an outage blocks no roll.
func (a *Actuator) protectionOf(ctx context.Context, shoot *gardencorev1beta1.Shoot, namespace string) protection.Settings {
	settings := protection.NewSettings(shoot, namespace, a.options.Config.WipeProtection)
	if consents(shoot) {
		var err error
		if settings.Newer, err = a.inGarden(ctx, shoot); err != nil {
			logf.FromContext(ctx).Error(err, "Could not check whether a consent is withdrawn")
		}
	}
	return settings
}

// consents reports whether the Shoot or a pool has a consent that can still be withdrawn.
func consents(shoot *gardencorev1beta1.Shoot) bool {
	return shoot.DeletionTimestamp == nil && (metalv1alpha1.AllowsWipe(shoot.Annotations) ||
		slices.ContainsFunc(shoot.Spec.Provider.Workers, func(pool gardencorev1beta1.Worker) bool { return metalv1alpha1.AllowsWipe(pool.Annotations) }))
}
