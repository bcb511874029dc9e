package metalsim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
)

// reservationsUsage answers null if no reservation matches, as the real server does.
func (st *state) reservationsUsage(query *models.V1SizeReservationListRequest) (usages []*models.V1SizeReservationUsageResponse, _ error) {
	for _, key := range st.sortedReservations() {
		if matches(query.Partitionid, key.partition) && matches(query.Sizeid, key.size) && matches(query.Projectid, key.project) {
			amount, allocations := int32(st.reservations[key]), int32(st.allocationsUnder(key))
			usages = append(usages, &models.V1SizeReservationUsageResponse{
				ID: new(key.partition + "-" + key.size + "-" + key.project), Partitionid: &key.partition, Sizeid: &key.size, Projectid: &key.project,
				Amount: &amount, Usedamount: new(min(amount, allocations)), Projectallocations: &allocations,
			})
		}
	}
	return usages, nil
}

func (st *state) sortedReservations() []reservationKey {
	return slices.SortedFunc(maps.Keys(st.reservations), func(a, b reservationKey) int {
		return cmp.Or(cmp.Compare(a.project, b.project), cmp.Compare(a.partition, b.partition), cmp.Compare(a.size, b.size))
	})
}

// allocationsUnder counts the machines that a reservation is set against. They may exceed its amount.
func (st *state) allocationsUnder(key reservationKey) int {
	return len(filter(st.pool(key.partition, key.size), func(m *machine) bool { return m.belongsTo(key.project) }))
}

// reservationsAllow is the real server's check before an allocation, which differs from its count of free machines in two
// ways. A project with room in its reservation gets any available machine, whatever the others have reserved. And the
// machines that a project has beyond its reservation are set against the reservations that are read before it.
func (st *state) reservationsAllow(o order, available int) bool {
	held := 0
	for _, key := range st.sortedReservations() {
		if key.partition != o.partition.ID || key.size != o.size.ID {
			continue
		}
		amount, used := st.reservations[key], st.allocationsUnder(key)
		if key.project == o.project && used < amount {
			return true
		}
		held = max(held+amount-used, 0)
	}
	return held < available
}
