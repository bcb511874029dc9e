package metalsim

import (
	"cmp"
	"errors"
	"slices"
)

// chooseMachine prefers the rack with the fewest bearers of the placement tags, then the project's emptiest rack.
func (st *state) chooseMachine(o order) (*machine, error) {
	if o.UUID != "" {
		return namedMachine(st.machines[o.UUID])
	}

	pool := st.pool(o.partition.ID, o.size.ID)
	candidates := filter(pool, (*machine).isAllocatable)
	if len(candidates) == 0 || !st.reservationsAllow(o, len(candidates)) {
		return nil, errors.New("no machine available")
	}

	tagged, owned := map[string]int{}, map[string]int{}
	for _, m := range pool {
		if !m.belongsTo(o.project) || *m.allocation.Role != o.role {
			continue
		}
		owned[m.rack]++
		if slices.ContainsFunc(o.PlacementTags, func(t string) bool { return slices.Contains(m.tags, t) }) {
			tagged[m.rack]++
		}
	}
	return slices.MinFunc(shuffled(st, candidates), func(a, b *machine) int {
		return cmp.Or(cmp.Compare(tagged[a.rack], tagged[b.rack]), cmp.Compare(owned[a.rack], owned[b.rack]))
	}), nil
}

func namedMachine(m *machine) (*machine, error) {
	switch {
	case m.isAllocated():
		return nil, errors.New("machine is already allocated")
	case m.state == stateLocked:
		return nil, errors.New("machine is locked")
	case !m.isWaiting():
		return nil, errors.New("no machine available")
	default:
		return m, nil
	}
}

// reservationCounts sums up the size reservations in one pool from the viewpoint of one project.
type reservationCounts struct {
	total, used   int
	heldForOthers int
}

func (st *state) reservationsOf(partition, size, project string) (counts reservationCounts) {
	for key, amount := range st.reservations {
		if key.partition != partition || key.size != size {
			continue
		}
		used := min(amount, st.allocationsUnder(key))
		counts.total += amount
		counts.used += used
		if key.project != project {
			counts.heldForOthers += amount - used
		}
	}
	return counts
}
