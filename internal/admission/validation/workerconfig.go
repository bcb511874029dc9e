package validation

import (
	"fmt"
	"strings"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const maxLayoutLength = 253

func checkWorkerConfig(path *field.Path, pool gardencorev1beta1.Worker) Report {
	var config metalv1alpha1.WorkerConfig
	return embedded{path, "WorkerConfig", MaxShootConfigSize}.decode(pool.ProviderConfig, &config, &config.TypeMeta, func(r *Report) {
		r.Add(shoot.DropUnusable(path, &config)...)
		switch layout := config.FilesystemLayout; {
		case len(layout) > maxLayoutLength:
			r.Add(field.TooLong(path.Child("filesystemLayout"), "", maxLayoutLength))
		case layout != strings.TrimSpace(layout):
			r.Add(field.Invalid(path.Child("filesystemLayout"), layout, "must be a layout's ID in metal-api, without white space around it"))
		}
	})
}

// checkPowerCycleAfter is not ratcheted like the others, since an edit of either time must be checked. The old pool may be nil.
func (r *Report) checkPowerCycleAfter(path *field.Path, pool gardencorev1beta1.Worker, old *gardencorev1beta1.Worker) {
	if times := powerCycleTimesOf(pool); times.after > 0 && times.healthTimeout-shoot.BootTime <= times.after && (old == nil || times != powerCycleTimesOf(*old)) {
		r.Add(field.Invalid(path.Child("providerConfig", "powerCycleAfter"), times.after.String(),
			fmt.Sprintf("must be more than %.0fm below the pool's machineHealthTimeout of %s, or the server is wiped while it boots", shoot.BootTime.Minutes(), times.healthTimeout)))
	}
}

type powerCycleTimes struct{ after, healthTimeout time.Duration }

// powerCycleTimesOf is zero for a pool without automatic cycles, or without a health timeout.
func powerCycleTimesOf(pool gardencorev1beta1.Worker) powerCycleTimes {
	settings := ptr.Deref(pool.MachineControllerManagerSettings, gardencorev1beta1.MachineControllerManagerSettings{})
	after := shoot.UsableWorkerConfig(pool.ProviderConfig).PowerCycleAfter
	if after == nil || ptr.Deref(settings.DisableHealthTimeout, false) {
		return powerCycleTimes{}
	}
	return powerCycleTimes{after.Duration, ptr.Deref(settings.MachineHealthTimeout, metav1.Duration{Duration: shoot.DefaultHealthTimeout}).Duration}
}

// checkInPlaceLayout lets a layout be corrected until the Shoot's creation has succeeded, which a wrong one prevents.
func (r *Report) checkInPlaceLayout(path *field.Path, pool, old gardencorev1beta1.Worker, last *gardencorev1beta1.LastOperation) {
	if v1beta1helper.ShootHasOperationType(last, gardencorev1beta1.LastOperationTypeCreate) && last.State != gardencorev1beta1.LastOperationStateSucceeded {
		return
	}
	layout, oldLayout := shoot.UsableWorkerConfig(pool.ProviderConfig).FilesystemLayout, shoot.UsableWorkerConfig(old.ProviderConfig).FilesystemLayout
	if layout != oldLayout && v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) {
		r.Add(field.Invalid(path.Child("providerConfig", "filesystemLayout"), layout,
			fmt.Sprintf("disks cannot be laid out anew in place; keep %q, or add a new pool and remove this one", oldLayout)))
	}
}
