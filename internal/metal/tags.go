package metal

import (
	"context"
	"maps"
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
	Set    map[string]string
	Remove []string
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
	edited, keys := sets.New(tags...), slices.AppendSeq(slices.Clone(e.Remove), maps.Keys(e.Set))
	for _, key := range keys {
		if !machineclass.IsPoolLabel(key) {
			continue
		}
		maps.DeleteFunc(edited, func(text string, _ sets.Empty) bool { return strings.HasPrefix(text, key+"=") })
		if value, isSet := e.Set[key]; isSet {
			edited.Insert(tag.New(key, value))
		}
	}
	return edited
}
