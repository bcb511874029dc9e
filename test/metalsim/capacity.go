package metalsim

import (
	"net/http"

	"github.com/metal-stack/metal-go/api/models"
)

// partitionCapacity leaves out partitions and sizes without machines; it does not report them as zero.
func (st *state) partitionCapacity(query *models.V1PartitionCapacityRequest) ([]*models.V1PartitionCapacity, error) {
	if _, known := st.partitions[query.ID]; !known && query.ID != "" {
		return nil, withStatus(http.StatusBadRequest, notFound("partition", query.ID))
	}

	var capacities []*models.V1PartitionCapacity
	for _, partition := range sortedByID(st.partitions) {
		var servers []*models.V1ServerCapacity
		for _, size := range sortedByID(st.sizes) {
			pool := st.pool(partition.ID, size.ID)
			if len(pool) > 0 && matches(query.ID, partition.ID) && matches(query.Sizeid, size.ID) {
				servers = append(servers, serverCapacity(pool, st.reservationsOf(partition.ID, size.ID, valueOf(query.Projectid))))
			}
		}
		if len(servers) > 0 {
			capacities = append(capacities, &models.V1PartitionCapacity{ID: &partition.ID, Name: partition.ID, Servers: shuffled(st, servers)})
		}
	}
	return shuffled(st, capacities), nil
}

func serverCapacity(pool []*machine, reservations reservationCounts) *models.V1ServerCapacity {
	idsOf := func(keep func(*machine) bool) []string {
		return convert(filter(pool, keep), func(m *machine) string { return m.id })
	}
	count := func(keep func(*machine) bool) int32 { return int32(len(filter(pool, keep))) }
	phonedHome := func(m *machine) bool { return m.lastEvent() == EventPhonedHome }
	faulty := func(m *machine) bool { return m.silent || m.crashLoop }
	other := func(m *machine) bool { return !m.isWaiting() && !phonedHome(m) }

	allocatable, allocated := count((*machine).isAllocatable), count((*machine).isAllocated)
	return &models.V1ServerCapacity{
		Size:                  &pool[0].size,
		Total:                 int32(len(pool)),
		Allocated:             allocated,
		Allocatable:           allocatable,
		Unavailable:           int32(len(pool)) - allocated - allocatable,
		Free:                  max(0, allocatable-int32(reservations.heldForOthers)),
		Waiting:               count((*machine).isWaiting),
		PhonedHome:            count(phonedHome),
		Other:                 count(other),
		Othermachines:         idsOf(other),
		Faulty:                count(faulty),
		Faultymachines:        idsOf(faulty),
		Reservations:          int32(reservations.total),
		Usedreservations:      int32(reservations.used),
		Remainingreservations: int32(reservations.total - reservations.used),
	}
}
