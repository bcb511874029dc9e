package machines

import (
	"encoding/json"
	"maps"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// AnnotationInitialLayouts on a Worker maps each pool to the layouts that it ignores, because it stored them while it ran
	// under a provider that ignores the field. Only a layout that is set later may replace its machines.
	AnnotationInitialLayouts = metalv1alpha1.GroupName + "/initial-layouts"
	// annotationLayout in a pool's node template names the layout that applies. Unlike the Worker's annotations and the
	// classes, the template survives a migration.
	annotationLayout = metalv1alpha1.GroupName + "/filesystem-layout"
)

// InitialLayouts returns the layouts that the pool ignores. If the Worker has no record of the pool, those are its stored
// ones, provided that it runs without a layout.
func (p Pool) InitialLayouts(shoots ...*gardencorev1beta1.Shoot) []string {
	var record map[string][]string
	err := json.Unmarshal([]byte(p.Worker.Annotations[AnnotationInitialLayouts]), &record)
	if layouts, isRecorded := record[p.Name]; isRecorded && err == nil {
		return layouts
	}
	if p.LiveClass() == "" || p.liveLayout() != "" {
		return []string{}
	}
	return p.StoredLayouts(shoots...)
}

// StoredLayouts returns the pool's layouts in the Worker and in the copies of the Shoot, which may be ahead of it. A copy may be nil.
func (p Pool) StoredLayouts(shoots ...*gardencorev1beta1.Shoot) []string {
	layouts := []string{layoutOf(p.WorkerPool)}
	for _, object := range shoots {
		if object == nil {
			continue
		}
		for _, pool := range object.Spec.Provider.Workers {
			if pool.Name == p.Name {
				layouts = append(layouts, shoot.UsableWorkerConfig(pool.ProviderConfig).FilesystemLayout)
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(layouts), func(layout string) bool { return layout == "" })
}

// ResolveHash sets Hash and IgnoresLayout. An initial layout stays out of the hash, so that an upgrade or a takeover replaces nothing.
func (p *Pool) ResolveHash(cluster *extensionscontroller.Cluster) (err error) {
	hashed := p.WorkerPool
	if p.IgnoresLayout = slices.Contains(p.InitialLayouts(cluster.Shoot), layoutOf(hashed)); p.IgnoresLayout {
		hashed.ProviderConfig = nil
	}
	p.Hash, err = Hash(hashed, cluster, p.LiveClass())
	return err
}

// Layout returns the layout that the pool's next server gets. It is empty if metal-api chooses one.
func (p Pool) Layout() string {
	switch {
	case p.layout != nil:
		return *p.layout
	case p.IgnoresLayout:
		return ""
	default:
		return layoutOf(p.WorkerPool)
	}
}

// nodeAnnotations marks the layout that applies. The pool's own annotations cannot set that mark.
func (p Pool) nodeAnnotations() map[string]string {
	if layout := p.Layout(); layout != "" {
		return utils.MergeStringMaps(p.Annotations, map[string]string{annotationLayout: layout})
	}
	annotations := maps.Clone(p.Annotations)
	delete(annotations, annotationLayout)
	return annotations
}

func (p Pool) liveLayout() string {
	return p.LiveTemplate.Spec.NodeTemplateSpec.Annotations[annotationLayout]
}

func layoutOf(pool extensionsv1alpha1.WorkerPool) string {
	return shoot.UsableWorkerConfig(pool.ProviderConfig).FilesystemLayout
}
