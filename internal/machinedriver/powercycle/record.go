package powercycle

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationRecord holds a Machine's Record as JSON. The shoot's owner cannot edit it there, and a migration carries it along.
const annotationRecord = metalv1alpha1.GroupName + "/power-cycles"

const undoTimeout = 5 * time.Second

// Record counts a node's power cycles since it last recovered.
type Record struct {
	Count int       `json:"count"`
	Last  time.Time `json:"last"`
	// BootID is the Node's before the last cycle.
	BootID string `json:"bootID,omitempty"`
}

// RecordOf returns a Machine's Record. A damaged one counts as used up.
func RecordOf(machine *machinev1alpha1.Machine) (record Record) {
	if value, has := machine.Annotations[annotationRecord]; has && (json.Unmarshal([]byte(value), &record) != nil || record.Count < 1) {
		return Record{Count: maxInARow}
	}
	return record
}

// writeRecord fails if the Machine has changed since it was read: it may be in deletion now, or another driver may have cycled it.
func writeRecord(ctx context.Context, seed client.Writer, machine *machinev1alpha1.Machine, record Record) error {
	if err := seed.Patch(ctx, withRecord(machine, record), client.MergeFromWithOptions(machine, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("counting the power cycles of %s: %w", machine.Name, err)
	}
	return nil
}

// undoRecord puts back the Record of a Machine as it was read, whatever else has changed since. It outlasts the context,
// whose end may be why the cycle was given up.
func undoRecord(ctx context.Context, seed client.Writer, machine *machinev1alpha1.Machine) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	value := "null"
	if earlier, had := machine.Annotations[annotationRecord]; had {
		encoded, _ := json.Marshal(earlier) // A string always encodes.
		value = string(encoded)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, annotationRecord, value)
	if err := seed.Patch(ctx, machine.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("taking back the count of %s: %w", machine.Name, err)
	}
	return nil
}

func withRecord(machine *machinev1alpha1.Machine, record Record) *machinev1alpha1.Machine {
	after := machine.DeepCopy()
	delete(after.Annotations, annotationRecord)
	if record.Count > 0 {
		encoded, _ := json.Marshal(record) // The present time always encodes.
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, annotationRecord, string(encoded))
	}
	return after
}
