package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// Capacity sets a Total against the servers that metal-api has free now.
type Capacity struct {
	// Free servers can be allocated by any project. Reserved ones are held for certain projects.
	Free     int `json:"free"`
	Reserved int `json:"reserved"`
	// Shortages has the pools and firewalls that would not get their servers at once.
	Shortages []Shortage `json:"shortages"`
}

// Shortage is a pool or a firewall that lacks servers.
type Shortage struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Pool is empty for the firewall.
	Pool string    `json:"pool,omitempty"`
	At   time.Time `json:"at"`
	// Starves is false if there are enough servers once other rolls have ended.
	Starves bool `json:"starves"`
}

// AddCapacity asks the metal-api at the endpoint for the free servers of each total. If the totals belong to several
// installations, it serves only those whose profile names that endpoint.
func (p *Plan) AddCapacity(ctx context.Context, api *metal.Client, endpoint string) error {
	several := slices.ContainsFunc(p.Totals, func(t Total) bool { return t.Endpoint != p.Totals[0].Endpoint })
	isServed := func(t Total) bool { return !several || t.Endpoint == installationAt(endpoint) }
	if several && !slices.ContainsFunc(p.Totals, isServed) {
		return errors.New("the shoots are in several installations, and --endpoint names none of them")
	}
	for i := range p.Totals {
		if total := &p.Totals[i]; isServed(*total) && total.Spare.Max > 0 {
			if err := total.addCapacity(ctx, api); err != nil {
				return fmt.Errorf("asking for the free servers of size %s in partition %s: %w", total.Size, total.Partition, err)
			}
		}
	}
	return nil
}

func (t *Total) addCapacity(ctx context.Context, api *metal.Client) error {
	shared, err := api.Capacity(ctx, t.Partition, t.Size, "")
	if err != nil {
		return err
	}
	reservations := map[string]int{}
	for _, c := range t.consumers {
		if _, asked := reservations[c.shoot.projectID]; !asked && shared.Reserved > 0 {
			own, err := api.Capacity(ctx, t.Partition, t.Size, c.shoot.projectID)
			if err != nil {
				return err
			}
			reservations[c.shoot.projectID] = max(own.Free-shared.Free, 0)
		}
	}
	t.Capacity = &Capacity{Free: shared.Free, Reserved: shared.Reserved, Shortages: t.shortages(shared.Free, reservations)}
	return nil
}

// shortages counts with the upper end of each range. A project uses its reservation first, and then the free servers.
func (t *Total) shortages(free int, reservations map[string]int) []Shortage {
	found := map[*consumer]Shortage{}
	for _, at := range t.beginnings() {
		keptBy, neededBy := map[string]int{}, map[string]int{}
		for _, c := range t.consumers {
			kept, borrowed, _ := c.needAt(at)
			keptBy[c.shoot.projectID] += kept.Max
			neededBy[c.shoot.projectID] += kept.Max + borrowed.Max
		}
		beyond := func(project string, count int) int { return max(count-reservations[project], 0) }
		allKept, allNeeded := 0, 0
		for project := range neededBy {
			allKept, allNeeded = allKept+beyond(project, keptBy[project]), allNeeded+beyond(project, neededBy[project])
		}

		for _, c := range t.consumers {
			_, borrowed, running := c.needAt(at)
			project := c.shoot.projectID
			if !running || allNeeded <= free || beyond(project, neededBy[project]) == 0 {
				continue
			}
			alone := beyond(project, keptBy[project]+borrowed.Max)
			starves := alone > 0 && allKept-beyond(project, keptBy[project])+alone > free
			if earlier, known := found[c]; !known || (starves && !earlier.Starves) {
				found[c] = Shortage{Namespace: c.shoot.Namespace, Name: c.shoot.Name, Pool: c.pool, At: at, Starves: starves}
			}
		}
	}

	shortages := []Shortage{}
	for _, c := range t.consumers {
		if shortage, exists := found[c]; exists {
			shortages = append(shortages, shortage)
		}
	}
	return shortages
}
