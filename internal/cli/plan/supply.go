package plan

import (
	"slices"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// supply is what a partition has of a size.
type supply struct {
	metal.Capacity

	// promised is how many of the reserved servers each project may take. The sum may exceed them.
	promised map[string]int
}

// newSupply follows metal-api, which lets a project fill its largest reservation whatever the others have reserved.
// Beyond that, the project gets only what the others' reservations leave.
func newSupply(capacity metal.Capacity, reservations map[string][]int) supply {
	s, sums, overbooked := supply{Capacity: capacity, promised: map[string]int{}}, map[string]int{}, -capacity.Reserved
	for project, amounts := range reservations {
		for _, amount := range amounts {
			sums[project], overbooked = sums[project]+amount, overbooked+amount
		}
	}
	for project, amounts := range reservations {
		s.promised[project] = max(slices.Max(amounts), sums[project]-max(overbooked, 0))
	}
	return s
}

// claim counts servers by where they would come from.
type claim struct{ reserved, free int }

func (c claim) plus(other claim) claim {
	return claim{c.reserved + other.reserved, c.free + other.free}
}

func (c claim) minus(other claim) claim {
	return claim{c.reserved - other.reserved, c.free - other.free}
}

// claimOf lets a project use its reservation first, and then the free servers.
func (s supply) claimOf(project string, count int) claim {
	reserved := min(count, s.promised[project])
	return claim{reserved: reserved, free: count - reserved}
}

// fallsShort reports whether a project's own claim, which is part of all, draws on servers that do not suffice for all.
func (s supply) fallsShort(own, all claim) bool {
	return (own.reserved > 0 && all.reserved > s.Reserved) || (own.free > 0 && all.free > s.Free)
}
