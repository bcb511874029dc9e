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

// publishingLocks is enough that shoots rarely share one.
const publishingLocks = 256

// addConsentController passes a Shoot's consent on as soon as it reaches the seed. The Worker's turn may come minutes later.
func addConsentController(mgr manager.Manager, f *delegateFactory) error {
	mentionsConsent := func(object client.Object) bool {
		cluster, isCluster := object.(*extensionsv1alpha1.Cluster)
		return isCluster && bytes.Contains(cluster.Spec.Shoot.Raw, []byte(metalv1alpha1.AnnotationAllowWipe))
	}
	return builder.ControllerManagedBy(mgr).Named("wipe-consent").
		For(&extensionsv1alpha1.Cluster{}, builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(e event.CreateEvent) bool {
				return mentionsConsent(e.Object) || !f.config.WipeProtection.IsEnabled()
			},
			UpdateFunc: func(e event.UpdateEvent) bool { return mentionsConsent(e.ObjectOld) || mentionsConsent(e.ObjectNew) },
			DeleteFunc: func(event.DeleteEvent) bool { return false },
		})).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, client.IgnoreNotFound(f.publishConsent(ctx, request.Name))
		}))
}

// publishConsent reads the Shoot anew. A Worker's reconcile may have begun before the last change of the consent.
func (f *delegateFactory) publishConsent(ctx context.Context, namespace string) error {
	f.publishing.LockKey(namespace)
	defer func() { _ = f.publishing.UnlockKey(namespace) }()
	shoot, err := extensionscontroller.GetShoot(ctx, f.seed.client, namespace)
	if err != nil || shoot == nil || shoot.Spec.Provider.Type != metalv1alpha1.ProviderType {
		return err
	}
	return protection.NewSettings(shoot, namespace, f.config.WipeProtection).Publish(ctx, f.seed.client, f.seed.live)
}
