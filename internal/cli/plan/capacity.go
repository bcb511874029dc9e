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
	isServed := func(t Total) bool { return !several || t.Endpoint == metal.CanonicalEndpoint(endpoint) }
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
	capacity, err := api.Capacity(ctx, t.Partition, t.Size, "")
	if err != nil {
		return err
	}
	var reservations map[string][]int
	if capacity.Reserved > 0 {
		if reservations, err = api.UnusedReservations(ctx, t.Partition, t.Size); err != nil {
			return err
		}
	}
	t.Capacity = &Capacity{Free: capacity.Free, Reserved: capacity.Reserved, Shortages: t.shortages(newSupply(capacity, reservations))}
	return nil
}

// shortages counts with the upper end of each range.
func (t *Total) shortages(servers supply) []Shortage {
	found := map[*consumer]Shortage{}
	for _, at := range t.beginnings() {
		keptBy, neededBy := map[string]int{}, map[string]int{}
		for _, c := range t.consumers {
			kept, borrowed, _ := c.needAt(at)
			keptBy[c.shoot.projectID] += kept.Max
			neededBy[c.shoot.projectID] += kept.Max + borrowed.Max
		}
		var allKept, allNeeded claim
		for project := range neededBy {
			allKept, allNeeded = allKept.plus(servers.claimOf(project, keptBy[project])), allNeeded.plus(servers.claimOf(project, neededBy[project]))
		}

		for _, c := range t.consumers {
			_, borrowed, running := c.needAt(at)
			project := c.shoot.projectID
			if !running || !servers.fallsShort(servers.claimOf(project, neededBy[project]), allNeeded) {
				continue
			}
			alone := servers.claimOf(project, keptBy[project]+borrowed.Max)
			starves := servers.fallsShort(alone, allKept.minus(servers.claimOf(project, keptBy[project])).plus(alone))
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
