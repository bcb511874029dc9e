package powercycle

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationRecord holds a Machine's Record as JSON. The shoot's owner cannot edit it there, and a migration carries it along.
const annotationRecord = metalv1alpha1.GroupName + "/power-cycles"

// Record counts a node's power cycles since it last recovered.
type Record struct {
	Count int       `json:"count"`
	Last  time.Time `json:"last"`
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
	after := machine.DeepCopy()
	delete(after.Annotations, annotationRecord)
	if record.Count > 0 {
		encoded, _ := json.Marshal(record) // A number and the present time always encode.
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, annotationRecord, string(encoded))
	}
	if err := seed.Patch(ctx, after, client.MergeFromWithOptions(machine, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("counting the power cycles of %s: %w", machine.Name, err)
	}
	return nil
}
