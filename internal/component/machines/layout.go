package machines

import (
	"encoding/json"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// AnnotationInitialLayouts on a Worker maps pools to the layouts that they have stored ever since a provider that knows
// layouts first saw the Worker. Other providers accept the field and ignore it. A running pool's class looks the same
// whether its layout was ignored or has just been added, and only the latter may replace its machines.
const AnnotationInitialLayouts = metalv1alpha1.GroupName + "/initial-layouts"

// InitialLayouts returns what AnnotationInitialLayouts should hold. Without a readable annotation, that is every layout.
func InitialLayouts(w *extensionsv1alpha1.Worker) map[string]string {
	var recorded map[string]string
	isFirstSight := json.Unmarshal([]byte(w.Annotations[AnnotationInitialLayouts]), &recorded) != nil
	initial := map[string]string{}
	for _, pool := range w.Spec.Pools {
		if layout := layoutOf(pool); layout != "" && (isFirstSight || recorded[pool.Name] == layout) {
			initial[pool.Name] = layout
		}
	}
	return initial
}

// ResolveHash sets Hash and IgnoresLayout. A pool that runs without its initial layout goes on ignoring that layout until
// it rolls for another reason, so that an upgrade or a takeover replaces nothing.
func (p *Pool) ResolveHash(cluster *extensionscontroller.Cluster) (err error) {
	p.IgnoresLayout = false
	p.Hash, err = Hash(p.WorkerPool, cluster, p.LiveClass())
	if err != nil || InitialLayouts(p.Worker)[p.Name] == "" || v1beta1helper.IsUpdateStrategyInPlace(p.UpdateStrategy) {
		return err
	}
	// A pinned pool that is still on Gardener's old hash has none to compute.
	if withoutLayout, err := worker.WorkerPoolHash(p.WorkerPool, cluster, nil, nil); err == nil && withoutLayout == HashOf(p.LiveClass()) {
		p.Hash, p.IgnoresLayout = withoutLayout, true
	}
	return nil
}

// Layout returns the layout that the pool's next server gets. It is empty if metal-api chooses one.
func (p Pool) Layout() string {
	if p.IgnoresLayout {
		return ""
	}
	return layoutOf(p.WorkerPool)
}

func layoutOf(pool extensionsv1alpha1.WorkerPool) string {
	return shoot.UsableWorkerConfig(pool.ProviderConfig).FilesystemLayout
}
