package metalsim

import (
	"cmp"
	"maps"
	"slices"
)

// reservationsAllow is the real server's check before an allocation, which differs from its count of free machines in two
// ways. A project with room in its reservation gets any available machine, whatever the others have reserved. And the
// machines that a project has beyond its reservation are set against the reservations that are read before it.
func (st *state) reservationsAllow(o order, available int) bool {
	held := 0
	for _, key := range slices.SortedFunc(maps.Keys(st.reservations), func(a, b reservationKey) int { return cmp.Compare(a.project, b.project) }) {
		if key.partition != o.partition.ID || key.size != o.size.ID {
			continue
		}
		amount, used := st.reservations[key], len(filter(st.pool(key.partition, key.size), func(m *machine) bool { return m.belongsTo(key.project) }))
		if key.project == o.project && used < amount {
			return true
		}
		held = max(held+amount-used, 0)
	}
	return held < available
}
