// Package impact predicts what an edit of a Shoot does to its servers. Admission and the plan command share it. It
// computes hashes and firewalls with the code that Gardener and our controllers use.
package impact

import (
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// Effect is what happens to a pool or to the firewall.
type Effect string

// The effects.
const (
	None    Effect = "none"
	Live    Effect = "live"
	InPlace Effect = "in-place"
	Create  Effect = "create"
	Replace Effect = "replace"
	Free    Effect = "free"
)

// Change is the prediction for a pool or for the firewall. Its JSON is part of what `plan -o json` prints.
type Change struct {
	// Pool is empty for the firewall.
	Pool   string `json:"pool,omitempty"`
	Effect Effect `json:"effect"`
	// Causes are the fields that lead to the effect.
	Causes []Cause `json:"causes"`
	// Size is the size of the servers after the edit. For a removed pool it is the size that the pool had.
	Size string `json:"size"`
	// OldSize is the size of the replaced servers, if that is another one.
	OldSize string `json:"oldSize,omitempty"`
	// Replaced and Freed servers lose their disks. Added servers are additional ones.
	Replaced Count `json:"replaced"`
	Freed    Count `json:"freed"`
	Added    Count `json:"added"`
	// Spare is how many free servers of the size the change needs.
	Spare Count `json:"spare"`
	// Offline is true if the shoot has no firewall for a while.
	Offline bool `json:"offline"`
	// Protection is set for a pool whose servers are replaced or freed.
	Protection Protection `json:"protection,omitempty"`
	// Releases is true if the edit gives a consent. Nodes that wait for it since an earlier edit are then wiped.
	Releases bool     `json:"releases"`
	Notes    []string `json:"notes"`
}

// Cause is an edited field. From and To are given for short values only.
type Cause struct {
	Field string `json:"field"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
}

// Count is a range, since a Shoot does not tell how far its pools are scaled.
type Count struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

func exactly(n int) Count {
	return Count{Min: n, Max: n}
}

// Plus adds two ranges.
func (c Count) Plus(other Count) Count {
	return Count{Min: c.Min + other.Min, Max: c.Max + other.Max}
}

func (c *Count) include(n int) {
	c.Min, c.Max = min(c.Min, n), max(c.Max, n)
}

// Wipes reports whether the edit itself replaces or frees a server, which then loses its disks.
func (c Change) Wipes() bool {
	return c.Replaced.Max+c.Freed.Max > 0
}

func (c *Change) note(text string) {
	c.Notes = append(c.Notes, text)
}

// Predict returns a Change for each pool, and then one for the firewall. Both Shoots have the garden's defaults. before
// is assumed to be what runs, and is nil for a new shoot. config is nil if it is not known. If only the firewall's
// prediction fails, the pools' changes are returned with the error.
func Predict(before, after *extensionscontroller.Cluster, config *configv1alpha1.ControllerConfiguration) ([]Change, error) {
	if v1beta1helper.IsWorkerless(after.Shoot) {
		return []Change{}, nil
	}
	var stored *gardencorev1beta1.Shoot
	if before != nil {
		stored = before.Shoot
	}
	changes, err := predictPools(stored, after.Shoot)
	if err != nil {
		return nil, err
	}
	if stored != nil {
		consentEdit{before: stored, after: after.Shoot, config: config}.explain(changes)
	}
	current, err := shoot.FromCluster(after)
	if err != nil {
		return changes, err
	}
	if before == nil {
		return append(changes, newFirewall(current)), nil
	}
	old, err := shoot.FromCluster(before)
	if err != nil {
		return changes, fmt.Errorf("the old Shoot: %w", err)
	}
	change, err := predictFirewall(old, current, seedCauses(stored, after.Shoot), updateRequests(stored, after.Shoot, current.Firewall))
	if err != nil {
		return changes, err
	}
	if change.Effect != None && v1beta1helper.HibernationIsEnabled(after.Shoot) {
		change.note("this waits for the wake-up")
	}
	changes = append(changes, change)
	explainProfile(changes, old, current)
	return changes, nil
}

// PredictMaintenance returns a Change for each pool that Gardener's maintenance changes, from before to after.
func PredictMaintenance(before, after *gardencorev1beta1.Shoot, config *configv1alpha1.ControllerConfiguration) ([]Change, error) {
	changes, err := predictPools(before, after)
	consentEdit{before: before, after: after, config: config}.explain(changes)
	return slices.DeleteFunc(changes, func(change Change) bool { return change.Effect == None }), err
}

func newChange(pool, size string) Change {
	return Change{Pool: pool, Size: size, Effect: None, Causes: []Cause{}, Notes: []string{}}
}
