package metal

import (
	"context"
	"slices"
	"strings"

	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
)

// Labels returns the tags that have a value. metal-ccm copies them to the machine's Node.
func (m Machine) Labels() map[string]string {
	labels := map[string]string{}
	for _, text := range m.tags {
		if key, value, hasValue := strings.Cut(text, "="); hasValue {
			labels[key] = value
		}
	}
	return labels
}

// LabelEdit is a change of a machine's tags. It has no effect on a key that is no pool label, such as those that mark the owner.
type LabelEdit struct {
	// Set replaces all tags with these keys.
	Set map[string]string
	// Remove holds whole tags, so that another value of the same key stays.
	Remove []string
	// Restore holds, by key, the tags to add if that key is left without any.
	Restore map[string][]string
}

// Displaced returns, by key, the machine's tags that Set replaces and Remove does not name.
func (e LabelEdit) Displaced(m Machine) map[string][]string {
	displaced := map[string][]string{}
	for key := range e.Set {
		if tags := withKey(sets.New(m.tags...).Delete(e.Remove...), key); len(tags) > 0 {
			displaced[key] = tags
		}
	}
	return displaced
}

// RelabelWorker edits a machine's tags if it still is the owner's worker with that name. metal-api does not check that, and
// replaces all tags, so they are read just before. It needs the admin role.
func (c *Client) RelabelWorker(ctx context.Context, owner Owner, id, name string, edit LabelEdit) (owned bool, err error) {
	worker, owned, err := c.Worker(ctx, owner, id, name)
	if !owned {
		return false, err
	}
	tags := edit.applyTo(worker.tags)
	if tags.Equal(sets.New(worker.tags...)) {
		return true, nil
	}
	// metal-api keeps the description and the SSH keys if the request has none.
	request := &models.V1MachineUpdateRequest{ID: &id, Tags: sets.List(tags)}
	_, err = c.api.Machine.UpdateMachine(machine.NewUpdateMachineParams().WithContext(ctx).WithBody(request), nil)
	return true, err
}

func (e LabelEdit) applyTo(tags []string) sets.Set[string] {
	edited := sets.New(tags...)
	for _, text := range e.Remove {
		if key, _, _ := strings.Cut(text, "="); machineclass.IsPoolLabel(key) {
			edited.Delete(text)
		}
	}
	for key, displaced := range e.Restore {
		if machineclass.IsPoolLabel(key) && len(withKey(edited, key)) == 0 {
			edited.Insert(displaced...)
		}
	}
	for key, value := range machineclass.PoolLabels(e.Set) {
		edited.Delete(withKey(edited, key)...).Insert(tag.New(key, value))
	}
	return edited
}

func withKey(tags sets.Set[string], key string) []string {
	return slices.DeleteFunc(sets.List(tags), func(text string) bool { return !strings.HasPrefix(text, key+"=") })
}
