package firewall

import (
	"context"
	"fmt"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// wakeUpTimeout is how long a migration waits for firewall-controller-manager before it goes on without it.
const wakeUpTimeout = 2 * time.Minute

// Migrate stores the Firewalls in the Infrastructure and removes their objects. The machines stay allocated.
func (f *Firewalls) Migrate(ctx context.Context) error {
	var stored firewall.State
	awaitWebhooks := sync.OnceValue(func() error {
		err := poll.Until(ctx, wakeUpTimeout, f.wakeFirewallManager)
		if err != nil {
			logf.FromContext(ctx).Error(err, "Migrating without the webhooks of firewall-controller-manager")
		}
		return err
	})
	if err := f.release(ctx, func(ctx context.Context, objects *firewallObjects) (err error) {
		if stored, err = f.storeFirewalls(ctx, objects); err != nil || awaitWebhooks() == nil {
			return err
		}
		// The shoot may be migrating because firewall-controller-manager cannot run in this seed, so go on without it.
		return firewallmanager.DeleteWebhooks(ctx, f.Seed, f.Worker.Namespace)
	}); err != nil {
		return err
	}
	for _, fw := range stored {
		f.Events.Record(events.FirewallReleased, fw.Name, "Stored Firewall %s for the next seed; its machine stays allocated", fw.Name)
	}
	return nil
}

// storeFirewalls writes the Firewalls to the Infrastructure's state. It replaces the state of an earlier migration
// as long as the release has not begun. Afterwards it only adds, because some Firewalls may be gone already.
func (f *Firewalls) storeFirewalls(ctx context.Context, objects *firewallObjects) (firewall.State, error) {
	infrastructure, err := firewall.GetInfrastructure(ctx, f.Live, f.Cluster)
	if err != nil {
		return nil, err
	}
	// An entry that cannot be read is of no use to the next seed either.
	stored, _ := firewall.ReadState(infrastructure)
	if len(objects.firewalls) == 0 {
		return stored, nil
	}
	kept := stored
	if deployment := objects.deployment; deployment != nil && deployment.DeletionTimestamp == nil && !isBeingReleased(deployment) {
		kept = nil
	}
	state := kept.With(objects.firewalls, objects.deployment)
	if equality.Semantic.DeepEqual(state, stored) {
		return state, nil
	}
	patch := client.MergeFrom(infrastructure.DeepCopy())
	if infrastructure.Status.State, err = state.Raw(); err != nil {
		return nil, err
	}
	if err := f.Seed.Status().Patch(ctx, infrastructure, patch); err != nil {
		return nil, fmt.Errorf("storing the Firewalls in the Infrastructure: %w", err)
	}
	return state, nil
}

// wakeFirewallManager requests a reconcile of the ControlPlane if firewall-controller-manager is scaled down, and fails
// until it runs. To migrate a hibernated shoot, Gardener starts the API server but does not reconcile the ControlPlane.
func (f *Firewalls) wakeFirewallManager(ctx context.Context) error {
	deployment := &appsv1.Deployment{}
	if err := f.Seed.Get(ctx, client.ObjectKey{Namespace: f.Worker.Namespace, Name: firewallmanager.Name}, deployment); err != nil {
		return fmt.Errorf("reading Deployment %s: %w", firewallmanager.Name, err)
	}
	if ptr.Deref(deployment.Spec.Replicas, 1) > 0 {
		return f.checkFirewallManager(ctx)
	}

	controlPlane := &extensionsv1alpha1.ControlPlane{}
	if err := f.Live.Get(ctx, client.ObjectKey{Namespace: f.Worker.Namespace, Name: f.Cluster.Shoot.Name}, controlPlane); err != nil {
		return fmt.Errorf("reading the ControlPlane: %w", err)
	}
	last := controlPlane.Status.LastOperation
	if !metav1.HasAnnotation(controlPlane.ObjectMeta, v1beta1constants.GardenerOperation) && (last == nil || last.State != gardencorev1beta1.LastOperationStateProcessing) {
		patch := client.MergeFromWithOptions(controlPlane.DeepCopy(), client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&controlPlane.ObjectMeta, v1beta1constants.GardenerOperation, v1beta1constants.GardenerOperationReconcile)
		if err := f.Seed.Patch(ctx, controlPlane, patch); err != nil {
			return fmt.Errorf("requesting a reconcile of the ControlPlane: %w", err)
		}
	}
	return fmt.Errorf("waiting for the ControlPlane to wake %s", firewallmanager.Name)
}
