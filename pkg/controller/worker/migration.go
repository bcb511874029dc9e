package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// wakeUpTimeout is how long a migration waits for the firewall's manager before it goes on without it.
const wakeUpTimeout = 2 * time.Minute

// Migrate stores the Firewalls and takes their objects away. Gardener does the same for the machines.
func (a *actuator) Migrate(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	var stored firewall.State
	awaitManager := sync.OnceValue(func() error {
		err := untilDone(ctx, wakeUpTimeout, func(ctx context.Context) error { return a.seed.wakeFirewallManager(ctx, cluster) })
		if err != nil {
			log.Error(err, "Migrating without the webhooks of the firewall's manager")
		}
		return err
	})
	if err := a.seed.releaseFirewalls(ctx, w.Namespace, func(ctx context.Context, objects *firewallObjects) (err error) {
		if stored, err = a.seed.storeFirewalls(ctx, cluster, objects); err != nil || awaitManager() == nil {
			return err
		}
		// A manager that cannot run may be the very reason to leave this seed.
		return firewallmanager.DeleteWebhooks(ctx, a.seed.client, w.Namespace)
	}); err != nil {
		return err
	}
	for _, fw := range stored {
		events.For(a.recorder, w).Record(events.FirewallReleased, fw.Name, "Stored Firewall %s for the next seed; its machine stays allocated", fw.Name)
	}
	if err := a.seed.prepareMachinesForState(ctx, w.Namespace); err != nil {
		return err
	}
	return a.seed.releaseLegacyClassSecrets(ctx, w.Namespace)
}

// storeFirewalls drops what an earlier migration stored only before anything is released. A retry can only add.
func (s seedAccess) storeFirewalls(ctx context.Context, cluster *extensionscontroller.Cluster, objects *firewallObjects) (firewall.State, error) {
	infrastructure, err := s.infrastructure(ctx, cluster)
	if err != nil {
		return nil, err
	}
	// An entry that cannot be read is of no use to the next seed either.
	stored, _ := firewall.ReadState(infrastructure)
	if len(objects.firewalls) == 0 {
		return stored, nil
	}
	kept := stored
	if deployment := objects.deployment; deployment != nil && deployment.DeletionTimestamp == nil && !isHeld(deployment) {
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
	if err := s.client.Status().Patch(ctx, infrastructure, patch); err != nil {
		return nil, fmt.Errorf("storing the Firewalls in the Infrastructure: %w", err)
	}
	return state, nil
}

// wakeFirewallManager fails until the manager's webhooks answer. To migrate a hibernated shoot, Gardener wakes its API
// server but leaves the ControlPlane asleep.
func (s seedAccess) wakeFirewallManager(ctx context.Context, cluster *extensionscontroller.Cluster) error {
	namespace, manager := cluster.ObjectMeta.Name, &appsv1.Deployment{}
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: firewallmanager.Name}, manager); err != nil {
		return fmt.Errorf("reading Deployment %s: %w", firewallmanager.Name, err)
	}
	if ptr.Deref(manager.Spec.Replicas, 1) > 0 {
		return s.checkFirewallManager(ctx, namespace)
	}

	controlPlane := &extensionsv1alpha1.ControlPlane{}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: cluster.Shoot.Name}, controlPlane); err != nil {
		return fmt.Errorf("reading the ControlPlane: %w", err)
	}
	last := controlPlane.Status.LastOperation
	if !metav1.HasAnnotation(controlPlane.ObjectMeta, v1beta1constants.GardenerOperation) && (last == nil || last.State != gardencorev1beta1.LastOperationStateProcessing) {
		patch := client.MergeFromWithOptions(controlPlane.DeepCopy(), client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&controlPlane.ObjectMeta, v1beta1constants.GardenerOperation, v1beta1constants.GardenerOperationReconcile)
		if err := s.client.Patch(ctx, controlPlane, patch); err != nil {
			return fmt.Errorf("requesting a reconcile of the ControlPlane: %w", err)
		}
	}
	return fmt.Errorf("waiting for the ControlPlane to wake %s", firewallmanager.Name)
}
