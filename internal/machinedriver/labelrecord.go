package machinedriver

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-lib/pkg/tag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationServerLabels on a Machine holds its labelRecord as JSON.
const annotationServerLabels = metalv1alpha1.GroupName + "/server-labels"

// labelRecord tells the tags of a server that come from its pool's labels from those of others.
type labelRecord struct {
	Labels map[string]string `json:"labels,omitempty"`
	// Removed are the labels that the pool has lost, until metal-ccm can no longer put them on the Node.
	Removed map[string]string `json:"removed,omitempty"`
	// Displaced holds, by key, the tags of others that a label has replaced. They come back when the pool loses that label.
	Displaced map[string][]string `json:"displaced,omitempty"`
	// Former are the tags that the server may have from earlier labels, while the record is pending.
	Former []string `json:"former,omitempty"`
	// Pending is set before metal-api is called, and until it has confirmed the tags.
	Pending bool `json:"pending,omitempty"`
	// RemovedAt is the time of that confirmation, if there are removed labels.
	RemovedAt metav1.Time `json:"removedAt,omitzero"`
}

// recordOf treats a damaged annotation as none.
func recordOf(machine *machinev1alpha1.Machine) (record labelRecord, found bool) {
	err := json.Unmarshal([]byte(machine.Annotations[annotationServerLabels]), &record)
	return record, err == nil
}

// wantedLabels are those that machine-controller-manager puts on the Node. With any others, it and metal-ccm would take turns.
func wantedLabels(machine *machinev1alpha1.Machine) map[string]string {
	return machineclass.PoolLabels(machine.Spec.NodeTemplateSpec.Labels)
}

func needsLabelSync(machine *machinev1alpha1.Machine) bool {
	record, found := recordOf(machine)
	return machine.Spec.ProviderID != "" && machine.DeletionTimestamp == nil &&
		(!found || record.Pending || len(record.Removed) > 0 || !maps.Equal(record.Labels, wantedLabels(machine)))
}

// changedTo returns the record of an update that is about to be made. It keeps every tag that the server may have from us.
func (r labelRecord) changedTo(wanted map[string]string, server metal.Machine) labelRecord {
	former := sets.New(r.Former...)
	for key, value := range r.Labels {
		former.Insert(tag.New(key, value))
	}
	next := labelRecord{Labels: wanted, Removed: labels.Merge(r.Removed, r.Labels), Displaced: map[string][]string{}, Former: sets.List(former), Pending: true}
	maps.Copy(next.Displaced, r.Displaced)
	maps.Copy(next.Displaced, next.edit().Displaced(server))
	maps.DeleteFunc(next.Removed, func(key, value string) bool {
		return labels.Set(wanted).Has(key) || slices.Contains(next.Displaced[key], tag.New(key, value))
	})
	return next
}

func (r labelRecord) edit() metal.LabelEdit {
	return metal.LabelEdit{Set: r.Labels, Remove: r.Former, Restore: r.Displaced}
}

// confirm notes that metal-api has made the update.
func (r *labelRecord) confirm() {
	r.Pending, r.Former = false, nil
	maps.DeleteFunc(r.Displaced, func(key string, _ []string) bool { return !labels.Set(r.Labels).Has(key) })
	if len(r.Removed) > 0 {
		r.RemovedAt = metav1.Now()
	}
}

func (d *Driver) storeRecord(ctx context.Context, machine *machinev1alpha1.Machine, record labelRecord) error {
	encoded, err := json.Marshal(record)
	if err != nil || string(encoded) == machine.Annotations[annotationServerLabels] {
		return err
	}
	patch := client.MergeFrom(machine.DeepCopy())
	metav1.SetMetaDataAnnotation(&machine.ObjectMeta, annotationServerLabels, string(encoded))
	if err := d.seed.Patch(ctx, machine, patch); err != nil {
		return fmt.Errorf("recording the server's labels: %w", err)
	}
	return nil
}
