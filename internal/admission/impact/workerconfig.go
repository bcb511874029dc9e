package impact

import (
	"cmp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// configOf returns what counts of a pool's providerConfig, so that another spelling of it is no edit.
func configOf(worker gardencorev1beta1.Worker) metalv1alpha1.WorkerConfig {
	config := shoot.UsableWorkerConfig(worker.ProviderConfig)
	config.TypeMeta, config.Placement = metav1.TypeMeta{}, cmp.Or(config.Placement, metalv1alpha1.PlacementCluster)
	return config
}

// ownCauses returns the pool's edited fields. Its providerConfig is ours, so the fields in it are named too.
func (e poolEdit) ownCauses() []Cause {
	old, current := e.old, e.current
	old.ProviderConfig, current.ProviderConfig = nil, nil
	return append(changedFields(e.path, old, current), changedFields(e.path.Child("providerConfig"), configOf(e.old), configOf(e.current))...)
}

func (e poolEdit) explainPlacement(change *Change) {
	if configOf(e.old).Placement != configOf(e.current).Placement {
		change.note("no server moves to another rack; the placement reaches later nodes")
	}
}
