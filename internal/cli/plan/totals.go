package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/maintenance"
)

// immediateSpan is how long a roll that starts at once counts as running. It is the length of Gardener's default window.
const immediateSpan = time.Hour

// Total adds up the changes to the servers of one size in one partition.
type Total struct {
	Endpoint  string `json:"endpoint"`
	Partition string `json:"partition"`
	Size      string `json:"size"`
	// Replaced, Freed and Added cover the edits and all maintenances of the plan.
	Replaced impact.Count `json:"replaced"`
	Freed    impact.Count `json:"freed"`
	Added    impact.Count `json:"added"`
	// Spare is the most free servers that are needed at once, added ones included. SpareAt is when that is first so.
	Spare   impact.Count `json:"spare"`
	SpareAt time.Time    `json:"spareAt,omitzero"`
	// Capacity is nil unless metal-api was asked.
	Capacity *Capacity `json:"capacity,omitempty"`

	consumers []*consumer
}

// consumer is a pool or a firewall that needs free servers.
type consumer struct {
	shoot *ShootPlan
	// pool is empty for the firewall.
	pool    string
	demands []demand
}

// demand is what one change needs. It keeps some servers for good, and borrows others while it runs.
type demand struct {
	begin, end     time.Time
	kept, borrowed impact.Count
}

// needAt returns what the consumer holds at a time, and whether one of its changes runs then. Rolls of one pool that
// overlap share its surge.
func (c *consumer) needAt(at time.Time) (kept, borrowed impact.Count, running bool) {
	for _, d := range c.demands {
		if d.begin.After(at) {
			continue
		}
		if kept = kept.Plus(d.kept); d.end.After(at) {
			borrowed, running = impact.Count{Min: max(borrowed.Min, d.borrowed.Min), Max: max(borrowed.Max, d.borrowed.Max)}, true
		}
	}
	return kept, borrowed, running
}

// totalsOf takes a roll to run for as long as its window is open.
func totalsOf(shoots []ShootPlan, now time.Time) []Total {
	type key struct{ endpoint, partition, size string }
	totals := map[key]*Total{}
	for i := range shoots {
		s := &shoots[i]
		totalOf := func(size string) *Total {
			k := key{s.endpoint, s.Partition, size}
			totals[k] = cmp.Or(totals[k], &Total{Endpoint: s.endpoint, Partition: s.Partition, Size: size})
			return totals[k]
		}
		add := func(change impact.Change, window *maintenance.Window) {
			if change.Wipes() {
				old := totalOf(cmp.Or(change.OldSize, change.Size))
				old.Replaced, old.Freed = old.Replaced.Plus(change.Replaced), old.Freed.Plus(change.Freed)
			}
			if change.Spare.Max > 0 {
				totalOf(change.Size).addDemand(s, change, cmp.Or(window, &maintenance.Window{Begin: now, End: now.Add(immediateSpan)}))
			}
		}
		for _, change := range s.Changes {
			add(change, s.windows[change.Pool])
		}
		for _, run := range s.Maintenance {
			for _, change := range run.Changes {
				add(change.Change, run.Window)
			}
		}
	}

	sorted := make([]Total, 0, len(totals))
	for total := range maps.Values(totals) {
		total.findPeak()
		sorted = append(sorted, *total)
	}
	slices.SortFunc(sorted, func(a, b Total) int {
		return cmp.Or(cmp.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Size, b.Size))
	})
	return sorted
}

// addDemand relies on getting one shoot's changes after the other's.
func (t *Total) addDemand(s *ShootPlan, change impact.Change, window *maintenance.Window) {
	t.Added = t.Added.Plus(change.Added)
	d := demand{begin: window.Begin, end: window.End, kept: change.Added}
	if change.OldSize != "" {
		// The servers that the roll frees have another size, so it gives none back.
		d.kept = change.Spare
	}
	d.borrowed = impact.Count{Min: max(change.Spare.Min-d.kept.Min, 0), Max: max(change.Spare.Max-d.kept.Max, 0)}
	for _, c := range slices.Backward(t.consumers) {
		if c.shoot != s {
			break
		}
		if c.pool == change.Pool {
			c.demands = append(c.demands, d)
			return
		}
	}
	t.consumers = append(t.consumers, &consumer{shoot: s, pool: change.Pool, demands: []demand{d}})
}

// beginnings returns the times at which the need can rise, in their order.
func (t *Total) beginnings() (times []time.Time) {
	for _, c := range t.consumers {
		for _, d := range c.demands {
			times = append(times, d.begin)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal)
}

func (t *Total) findPeak() {
	for _, at := range t.beginnings() {
		var need impact.Count
		for _, c := range t.consumers {
			kept, borrowed, _ := c.needAt(at)
			need = need.Plus(kept).Plus(borrowed)
		}
		if t.Spare.Min = max(t.Spare.Min, need.Min); need.Max > t.Spare.Max {
			t.Spare.Max, t.SpareAt = need.Max, at
		}
	}
}
