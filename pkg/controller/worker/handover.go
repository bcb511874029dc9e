package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationHandover on a MachineSet holds a handover. Gardener takes the sets to the next seed, but neither the classes
// nor the Worker's annotations.
const annotationHandover = metalv1alpha1.GroupName + "/handover"

// handover lets the next seed tell what a pool runs with from what the Shoot asks for.
type handover struct {
	// Hardware is that of the set's class.
	Hardware *machines.Hardware `json:"hardware,omitempty"`
	// Records are the Worker's annotations that workerRecords names.
	Records map[string]string `json:"records,omitempty"`
}

var workerRecords = []string{machines.AnnotationInitialLayouts, annotationRefusedHardware}

func (a *Actuator) writeHandovers(ctx context.Context, w *extensionsv1alpha1.Worker) error {
	classes, err := a.classes(ctx, w.Namespace)
	if err != nil {
		return err
	}
	hardware := map[string]*machines.Hardware{}
	for _, class := range classes {
		if spec, err := machineclass.Decode(&class); err == nil {
			hardware[class.Name] = &machines.Hardware{Size: spec.Size, Image: spec.Image, Layout: spec.FilesystemLayout}
		}
	}
	records := maps.Clone(w.Annotations)
	maps.DeleteFunc(records, func(key, _ string) bool { return !slices.Contains(workerRecords, key) })

	sets := &machinev1alpha1.MachineSetList{}
	if err := a.live.List(ctx, sets, client.InNamespace(w.Namespace)); err != nil {
		return fmt.Errorf("listing the MachineSets: %w", err)
	}
	for _, set := range sets.Items {
		encoded, _ := json.Marshal(handover{Hardware: hardware[set.Spec.Template.Spec.Class.Name], Records: records}) // Strings always encode.
		patch := client.MergeFrom(set.DeepCopy())
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotationHandover, string(encoded))
		if err := a.seed.Patch(ctx, &set, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("preparing MachineSet %s for the next seed: %w", set.Name, err)
		}
	}
	return nil
}

// handoverOf is empty for a set that an older provider has stored.
func handoverOf(set machinev1alpha1.MachineSet) (h handover) {
	if json.Unmarshal([]byte(set.Annotations[annotationHandover]), &h) != nil {
		return handover{}
	}
	return h
}

// restoreRecords gives the Worker the records that it had in the old seed, unless it has its own by now.
func (a *Actuator) restoreRecords(ctx context.Context, w *extensionsv1alpha1.Worker) error {
	state, err := storedMachines(w)
	if err != nil {
		return err
	}
	before := w.DeepCopy()
	for _, deployment := range state.MachineDeployments {
		for _, set := range ptr.Deref(deployment, shootstate.MachineDeploymentState{}).MachineSets {
			for key, record := range handoverOf(set).Records {
				// A provider that starts before the restore finds no pool, and records an empty map.
				if own := w.Annotations[key]; slices.Contains(workerRecords, key) && (own == "" || own == "{}") {
					metav1.SetMetaDataAnnotation(&w.ObjectMeta, key, record)
				}
			}
		}
	}
	if maps.Equal(before.Annotations, w.Annotations) {
		return nil
	}
	if err := a.seed.Patch(ctx, w, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("restoring the Worker's annotations: %w", err)
	}
	return nil
}

// withStoredHardware returns the pool with the hardware that its class had in the old seed, if that is known.
func withStoredHardware(pool machines.Pool, stored *shootstate.MachineDeploymentState) machines.Pool {
	for _, set := range stored.MachineSets {
		if hardware := handoverOf(set).Hardware; hardware != nil && set.Spec.Template.Spec.Class.Name == pool.ClassName() {
			return pool.WithHardware(*hardware)
		}
	}
	return pool
}
