package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// acceptPoolConfigs warns of what it ignores in the pools' providerConfigs, and records the initial layouts.
func (d *delegate) acceptPoolConfigs(ctx context.Context) error {
	var inGarden *gardencorev1beta1.Shoot
	var gardenErr error
	if d.hasRun() && !d.hasLayoutRecord() {
		inGarden, gardenErr = d.inGarden(ctx, d.cluster.Shoot)
	}
	for _, pool := range d.pools {
		d.initialLayouts[pool.Name] = pool.InitialLayouts(d.cluster.Shoot, inGarden)
		config, err := shoot.DecodeWorkerConfig(pool.ProviderConfig)
		if err != nil {
			d.events.Warn(events.PoolConfigIgnored, pool.Name, "Ignoring a part of the providerConfig of pool %s: %s", pool.Name, err)
		}
		if pool.IgnoresLayout {
			d.events.Warn(events.PoolConfigIgnored, pool.Name+".filesystemLayout", "Pool %s runs without its filesystemLayout %q, which it had stored before the field took effect. "+
				"To apply it, remove the field, let the shoot reconcile, and set the field again", pool.Name, config.FilesystemLayout)
		}
	}
	// The first record waits for the garden's answer. A Worker without one ignores all stored layouts, so nothing rolls meanwhile.
	if gardenErr != nil {
		logf.FromContext(ctx).Error(gardenErr, "Could not record the pools' initial layouts")
		return nil
	}
	return d.recordInitialLayoutsOf(ctx, d.worker, d.initialLayouts)
}

func (d *delegate) hasLayoutRecord() bool {
	return metav1.HasAnnotation(d.worker.ObjectMeta, machines.AnnotationInitialLayouts)
}

// forgetEditedLayouts runs only when all rolls have ended. Until then, undoing an edit must lead back to the old nodes' hash.
func (d *delegate) forgetEditedLayouts(ctx context.Context) error {
	if !d.hasLayoutRecord() {
		return nil
	}
	askGarden := sync.OnceValues(func() (*gardencorev1beta1.Shoot, error) { return d.inGarden(ctx, d.cluster.Shoot) })
	for _, pool := range d.pools {
		d.initialLayouts[pool.Name] = slices.DeleteFunc(d.initialLayouts[pool.Name], func(layout string) bool {
			if slices.Contains(pool.StoredLayouts(d.cluster.Shoot), layout) {
				return false
			}
			inGarden, err := askGarden()
			if err != nil {
				logf.FromContext(ctx).Error(err, "A layout stays ignored, because the garden may still have it", "pool", pool.Name)
			}
			return err == nil && !slices.Contains(pool.StoredLayouts(inGarden), layout)
		})
	}
	return d.recordInitialLayoutsOf(ctx, d.worker, d.initialLayouts)
}

// RecordInitialLayouts annotates the Workers as the provider starts. Their next reconcile may come from an edit that adds
// a layout, which would otherwise count as an initial one. A failure is only logged, because that reconcile records them too.
func (a *Actuator) RecordInitialLayouts(ctx context.Context) error {
	workers := &extensionsv1alpha1.WorkerList{}
	if err := a.seed.List(ctx, workers); err != nil {
		logf.FromContext(ctx).Error(err, "Could not list the Workers to record their layouts")
	}
	for _, listed := range workers.Items {
		if listed.Spec.Type != metalv1alpha1.ProviderType || metav1.HasAnnotation(listed.ObjectMeta, machines.AnnotationInitialLayouts) {
			continue
		}
		if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			w := &extensionsv1alpha1.Worker{}
			if err := a.live.Get(ctx, client.ObjectKeyFromObject(&listed), w); err != nil {
				return err
			}
			return a.recordRunningPools(ctx, w)
		}); client.IgnoreNotFound(err) != nil {
			logf.FromContext(ctx).Error(err, "Could not record a Worker's layouts", "namespace", listed.Namespace)
		}
	}
	return nil
}

// recordRunningPools leaves out a pool without a MachineDeployment, because a restore may still bring one.
func (a *Actuator) recordRunningPools(ctx context.Context, w *extensionsv1alpha1.Worker) error {
	object, err := extensionscontroller.GetShoot(ctx, a.live, w.Namespace)
	if err != nil || object == nil {
		return err
	}
	inGarden, err := a.inGarden(ctx, object)
	if err != nil {
		return err
	}
	record := map[string][]string{}
	for _, pool := range w.Spec.Pools {
		live := &machinev1alpha1.MachineDeployment{}
		if err := a.live.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: machines.DeploymentName(w.Namespace, pool.Name)}, live); err == nil {
			record[pool.Name] = machines.Pool{WorkerPool: pool, Worker: w, LiveTemplate: live.Spec.Template}.InitialLayouts(object, inGarden)
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return a.recordInitialLayoutsOf(ctx, w, record)
}

func (a *Actuator) recordInitialLayoutsOf(ctx context.Context, w *extensionsv1alpha1.Worker, record map[string][]string) error {
	layouts, err := json.Marshal(record)
	if err != nil || w.Annotations[machines.AnnotationInitialLayouts] == string(layouts) {
		return err
	}
	patch := client.MergeFrom(w.DeepCopy())
	// The lock keeps an outdated copy of the Worker from replacing the record that was made at the start.
	if !metav1.HasAnnotation(w.ObjectMeta, machines.AnnotationInitialLayouts) {
		patch = client.MergeFromWithOptions(w.DeepCopy(), client.MergeFromWithOptimisticLock{})
	}
	metav1.SetMetaDataAnnotation(&w.ObjectMeta, machines.AnnotationInitialLayouts, string(layouts))
	if err := a.seed.Patch(ctx, w, patch); err != nil {
		return fmt.Errorf("recording the pools' initial layouts: %w", err)
	}
	return nil
}
