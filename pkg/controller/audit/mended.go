package audit

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	predicateutils "github.com/gardener/gardener/pkg/controllerutils/predicate"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// mendInterval is how often the credentials of a broken output are read again.
const mendInterval = 15 * time.Second

// mendedOutputs asks for a reconcile once a broken output has usable credentials, as gardenlet's copies can come after its
// request. Until then it only reads, so gardenlet finds no reconcile under way.
func (a *actuator) mendedOutputs(interval time.Duration) source.Source {
	isServed := predicate.And(predicateutils.HasType(metalv1alpha1.AuditExtensionType), predicateutils.HasClass(a.ExtensionClasses...))
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		go wait.UntilWithContext(ctx, func(ctx context.Context) {
			objects := &extensionsv1alpha1.ExtensionList{}
			if err := a.seed.List(ctx, objects); err != nil {
				logf.FromContext(ctx).Error(err, "Could not look for broken audit outputs")
			}
			for _, object := range objects.Items {
				if isServed.Generic(event.GenericEvent{Object: &object}) && isIdle(&object) && a.hasMendedOutput(ctx, &object) {
					queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&object)})
				}
			}
		}, interval)
		return nil
	})
}

// isIdle is false for a failed reconcile too, which is tried again anyway.
func isIdle(object *extensionsv1alpha1.Extension) bool {
	last := object.Status.LastOperation
	return object.DeletionTimestamp == nil && object.Annotations[v1beta1constants.GardenerOperation] == "" &&
		last != nil && last.State == gardencorev1beta1.LastOperationStateSucceeded && last.Type != gardencorev1beta1.LastOperationTypeMigrate
}

// hasMendedOutput reports no errors, since the status has the cause already.
func (a *actuator) hasMendedOutput(ctx context.Context, object *extensionsv1alpha1.Extension) bool {
	var status metalv1alpha1.AuditStatus
	if shoot.DecodeStored(object.Status.ProviderStatus, &status) != nil || len(status.BrokenOutputs) == 0 {
		return false
	}
	cluster, err := shoot.ReadCluster(ctx, a.seed, object.Namespace)
	if err != nil {
		return false
	}
	if phase := shoot.PhaseOf(cluster.Shoot); phase.IsHibernated() || phase.IsDeletingOrMigrating() {
		return false
	}
	values, err := a.values(ctx, object, cluster)
	return err == nil && slices.ContainsFunc(values.Config.Outputs, func(output metalv1alpha1.AuditOutput) bool {
		_, err := a.credentials(ctx, cluster, output)
		return err == nil && slices.ContainsFunc(status.BrokenOutputs, func(broken metalv1alpha1.BrokenAuditOutput) bool { return broken.Name == output.Name })
	})
}
