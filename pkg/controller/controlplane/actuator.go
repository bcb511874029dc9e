package controlplane

import (
	"context"
	"errors"
	"fmt"
	"sync"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

// actuator wraps Gardener's generic actuator. It resolves the values once for all charts, and manages the storage.
type actuator struct {
	controlplane.Actuator

	// A reconcile uses these two in place of the embedded actuator.
	withoutWebhooks controlplane.Actuator
	webhooks        *shootWebhooks

	seed     client.Client
	recorder events.EventRecorder
	options  Options
}

// Reconcile tolerates a mistake in the configuration of a shoot that is being deleted or migrated. Both begin with a
// reconcile of the ControlPlane, and by then the Shoot can no longer be edited.
func (a *actuator) Reconcile(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (bool, error) {
	if err := bastion.ResumeRecordDeletions(ctx, a.seed, controlPlane.Namespace); err != nil {
		return false, err
	}
	requeue, err := a.reconcile(ctx, log, controlPlane, cluster)
	if phase := shoot.PhaseOf(cluster.Shoot); errorcode.IsConfiguration(err) && phase.IsDeletingOrMigrating() {
		log.Info("Leaving the control plane as it is for the shoot's deletion or migration", "reason", err.Error())
		return false, a.wakeUp(ctx, log, controlPlane.Namespace, phase)
	}
	return requeue, err
}

func (a *actuator) Restore(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) (bool, error) {
	return a.Reconcile(ctx, log, controlPlane, cluster)
}

// Migrate also finishes the deletion of former Bastions' DNSRecords, which would block the namespace's deletion.
func (a *actuator) Migrate(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) error {
	return errors.Join(bastion.ResumeRecordDeletions(ctx, a.seed, controlPlane.Namespace), a.Actuator.Migrate(ctx, log, controlPlane, cluster))
}

// ForceDelete also finishes the deletion of former Bastions' DNSRecords.
func (a *actuator) ForceDelete(ctx context.Context, log logr.Logger, controlPlane *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) error {
	return errors.Join(bastion.ResumeRecordDeletions(ctx, a.seed, controlPlane.Namespace), a.Actuator.ForceDelete(ctx, log, controlPlane, cluster))
}

// wakeUp scales up the Deployments that the deletion or migration of a hibernated shoot needs, without rendering them anew.
// It pauses their ManagedResource, or the resource manager would scale them down again. A paused one is still deleted.
func (a *actuator) wakeUp(ctx context.Context, log logr.Logger, namespace string, phase shoot.Phase) error {
	pause := sync.OnceValue(func() error { return a.pauseSeedResource(ctx, log, namespace) })
	for _, name := range []string{firewallmanager.Name, cloudcontroller.Name} {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		if err := a.seed.Get(ctx, client.ObjectKeyFromObject(deployment), deployment); client.IgnoreNotFound(err) != nil {
			return err
		}
		replicas := ptr.Deref(deployment.Spec.Replicas, 1)
		if replicas > 0 && !phase.IsHibernatedOrWaking() {
			continue
		}
		if err := pause(); err != nil {
			return err
		}
		if err := kubernetesutils.ScaleDeployment(ctx, a.seed, client.ObjectKeyFromObject(deployment), max(replicas, 1)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("waking %s: %w", name, err)
		}
	}
	return nil
}

// pauseSeedResource waits for the resource manager to report the pause. An apply that was under way, even the hibernation's own, has ended by then.
func (a *actuator) pauseSeedResource(ctx context.Context, log logr.Logger, namespace string) error {
	resource := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: genericactuator.ControlPlaneSeedChartResourceName}}
	if err := kubernetesutils.SetAnnotationAndUpdate(ctx, a.seed, resource, resourcesv1alpha1.Ignore, "true"); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("pausing ManagedResource %s: %w", resource.Name, err)
	}
	if err := waitFor(ctx, "ManagedResource "+resource.Name+" to be paused", func(ctx context.Context) (bool, error) {
		err := a.seed.Get(ctx, client.ObjectKeyFromObject(resource), resource)
		applied := v1beta1helper.GetCondition(resource.Status.Conditions, resourcesv1alpha1.ResourcesApplied)
		return err != nil || (applied != nil && applied.Reason == resourcesv1alpha1.ConditionManagedResourceIgnored), client.IgnoreNotFound(err)
	}); err != nil {
		log.Info("Waking the Deployments without an answer from the resource manager", "reason", err.Error())
	}
	return nil
}
