package worker

import (
	"bytes"
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// consentLockCount is large enough that two shoots rarely share a lock.
const consentLockCount = 256

// addConsentController publishes a Shoot's consent to wipes as soon as it reaches the seed. gardenlet may reconcile the
// Worker only minutes later.
func (a *Actuator) addConsentController(mgr manager.Manager) error {
	mentionsConsent := func(object client.Object) bool {
		cluster, isCluster := object.(*extensionsv1alpha1.Cluster)
		return isCluster && bytes.Contains(cluster.Spec.Shoot.Raw, []byte(metalv1alpha1.AnnotationAllowWipe))
	}
	return builder.ControllerManagedBy(mgr).Named("wipe-consent").
		For(&extensionsv1alpha1.Cluster{}, builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(e event.CreateEvent) bool {
				return mentionsConsent(e.Object) || !a.options.Config.WipeProtection.IsEnabled()
			},
			UpdateFunc: func(e event.UpdateEvent) bool { return mentionsConsent(e.ObjectOld) || mentionsConsent(e.ObjectNew) },
			DeleteFunc: func(event.DeleteEvent) bool { return false },
		})).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, client.IgnoreNotFound(a.publishConsent(ctx, request.Name))
		}))
}

// publishConsent writes the consent to the MachineClasses. It reads the Shoot again, because a Worker's reconcile may
// have begun before the last change of the consent.
func (a *Actuator) publishConsent(ctx context.Context, namespace string) error {
	a.consentLocks.LockKey(namespace)
	defer func() { _ = a.consentLocks.UnlockKey(namespace) }()
	shoot, err := extensionscontroller.GetShoot(ctx, a.seed, namespace)
	if err != nil || shoot == nil || shoot.Spec.Provider.Type != metalv1alpha1.ProviderType {
		return err
	}
	return protection.NewSettings(shoot, namespace, a.options.Config.WipeProtection).Publish(ctx, a.seed, a.live)
}
