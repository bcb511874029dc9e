package machinedriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

const (
	// copyTime covers a round of metal-ccm, which may have read a tag just before its removal.
	copyTime = 2 * time.Minute
	// labelRetryGrowth is the factor by which the pause after a Machine's failures can grow.
	labelRetryGrowth = 20
)

var errNotOwned = errors.New("its server is no longer allocated for it")

// SyncLabels brings the pools' labels to the tags of their running servers, from where metal-ccm copies them to the Nodes.
// It is called every few seconds, and reads only the cache unless something has changed.
func (d *Driver) SyncLabels(ctx context.Context, cache client.Reader, namespace string) error {
	machines := &machinev1alpha1.MachineList{}
	if err := cache.List(ctx, machines, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the Machines: %w", err)
	}
	errs := []error{d.relabelOldSets(ctx, cache, namespace, machines.Items)}
	open := sync.OnceValues(func() (*class, error) { return d.openAny(ctx, namespace) })
	d.labelRetries.GC()
	for _, machine := range machines.Items {
		if !needsLabelSync(&machine) || d.labelRetries.IsInBackOffSinceUpdate(machine.Name, time.Now()) {
			continue
		}
		class, err := open()
		if class == nil {
			return errors.Join(append(errs, err)...)
		}
		if err := d.syncLabelsOf(ctx, class, client.ObjectKeyFromObject(&machine)); err != nil {
			d.labelRetries.Next(machine.Name, time.Now())
			events.For(d.recorder, &machine).Warn(events.MachineTagsOutdated, machine.Name, "The server's tags may lag behind the pool's labels: %s", err)
			errs = append(errs, fmt.Errorf("the labels of %s: %w", machine.Name, err))
		} else {
			d.labelRetries.Reset(machine.Name)
		}
	}
	return errors.Join(errs...)
}

// syncLabelsOf reads the Machine afresh, since the cache may not show the last record yet.
func (d *Driver) syncLabelsOf(ctx context.Context, class *class, key client.ObjectKey) (err error) {
	machine := &machinev1alpha1.Machine{}
	if err := d.seed.Get(ctx, key, machine); err != nil || !needsLabelSync(machine) {
		return client.IgnoreNotFound(err)
	}
	record, found := recordOf(machine)
	if !found {
		if record, err = d.firstRecord(ctx, class, machine); err != nil {
			return err
		}
	}
	if record.Pending || !maps.Equal(record.Labels, wantedLabels(machine)) {
		if record, err = d.updateTags(ctx, class, machine, record); err != nil {
			return err
		}
	}
	isOver := time.Since(record.RemovedAt.Time) > copyTime
	if err = d.removeNodeLabels(ctx, machine.Name, record.Removed); err == nil && isOver {
		record.Removed, record.RemovedAt = nil, metav1.Time{}
	}
	return errors.Join(err, d.storeRecord(ctx, machine, record))
}

// firstRecord takes those of the server's tags for ours whose keys the pool has, or has had under the Machine's class.
func (d *Driver) firstRecord(ctx context.Context, class *class, machine *machinev1alpha1.Machine) (labelRecord, error) {
	own := &machinev1alpha1.MachineClass{}
	if err := d.seed.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.Class.Name}, own); err != nil {
		return labelRecord{}, fmt.Errorf("reading the MachineClass: %w", err)
	}
	keys, err := machineclass.TagKeys(own)
	if err != nil {
		return labelRecord{}, fmt.Errorf("MachineClass %s: %w", own.Name, err)
	}
	keys.Insert(slices.Collect(maps.Keys(wantedLabels(machine)))...)

	remembered, _ := d.reported.Get(machine.Name)
	server, owned := remembered.(metal.Machine)
	if !owned || !server.HasProviderID(machine.Spec.ProviderID) {
		if server, owned, err = class.api.Worker(ctx, class.owner, metal.MachineIDOf(machine.Spec.ProviderID), machine.Name); !owned {
			return labelRecord{}, cmp.Or(err, errNotOwned)
		}
	}
	ours := machineclass.PoolLabels(server.Labels())
	maps.DeleteFunc(ours, func(key, _ string) bool { return !keys.Has(key) })
	return labelRecord{Labels: ours}, nil
}

// updateTags stores the pending record first. After a lost reply or a restart, no tag of ours then passes for another's.
func (d *Driver) updateTags(ctx context.Context, class *class, machine *machinev1alpha1.Machine, record labelRecord) (labelRecord, error) {
	id := metal.MachineIDOf(machine.Spec.ProviderID)
	server, owned, err := class.api.Worker(ctx, class.owner, id, machine.Name)
	if !owned {
		return record, cmp.Or(err, errNotOwned)
	}
	record = record.changedTo(wantedLabels(machine), server)
	if err := d.storeRecord(ctx, machine, record); err != nil {
		return record, err
	}
	if owned, err := class.api.RelabelWorker(ctx, class.owner, id, machine.Name, record.edit()); err != nil || !owned {
		return record, cmp.Or(err, errNotOwned)
	}
	events.For(d.recorder, machine).Record(events.MachineTagsUpdated, id, "Gave machine %s its pool's labels as tags", id)
	record.confirm()
	return record, nil
}

// removeNodeLabels removes what metal-ccm has put back. machine-controller-manager removes a label only once, and metal-ccm never.
func (d *Driver) removeNodeLabels(ctx context.Context, name string, removed map[string]string) error {
	if len(removed) == 0 {
		return nil
	}
	node := &corev1.Node{}
	err := d.shoot.Get(ctx, client.ObjectKey{Name: name}, node)
	before := node.DeepCopy()
	maps.DeleteFunc(node.Labels, func(key, value string) bool {
		old, isRemoved := removed[key]
		return isRemoved && value == old
	})
	if err == nil && len(node.Labels) < len(before.Labels) {
		err = d.shoot.Patch(ctx, node, client.MergeFrom(before))
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("removing the pool's former labels from the Node: %w", err)
	}
	return nil
}
